name: pca
snapshots: lf
