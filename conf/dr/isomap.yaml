name: isomap
