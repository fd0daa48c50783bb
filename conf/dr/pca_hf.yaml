name: pca
snapshots: hf
