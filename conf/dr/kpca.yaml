name: kpca
