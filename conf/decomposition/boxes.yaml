name: boxes
