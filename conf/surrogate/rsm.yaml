name: rsm
