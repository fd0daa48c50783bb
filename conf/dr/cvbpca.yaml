name: cvbpca
