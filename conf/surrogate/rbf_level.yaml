name: rbf_level
