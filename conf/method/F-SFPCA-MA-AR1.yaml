# @package _global_
# Fields: a basis per source, aligned, then co-kriging. Needs no common mesh.
defaults:
  - override /fusion: fusion
  - override /dr: pca_sf
  - override /aligner: procrustes
  - override /surrogate: ar1
