name: pca
