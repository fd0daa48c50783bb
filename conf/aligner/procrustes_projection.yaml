name: procrustes
projection: true
