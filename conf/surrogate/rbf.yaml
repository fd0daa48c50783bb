name: rbf
