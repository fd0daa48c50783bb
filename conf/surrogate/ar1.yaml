name: ar1
