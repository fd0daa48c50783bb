name: pca
snapshots: sf
