name: pca
snapshots: mf
