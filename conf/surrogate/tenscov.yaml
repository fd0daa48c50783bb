name: tenscov
