name: procrustes
