# @package _global_
# Fields: kernel PCA per source, aligned, then co-kriging.
defaults:
  - override /fusion: fusion
  - override /dr: kpca
  - override /aligner: procrustes
  - override /surrogate: ar1
