name: pca
snapshots: diff
