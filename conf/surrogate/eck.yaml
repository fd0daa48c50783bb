name: eck
