# @package _global_
# Fields: a basis per source, then co-kriging. Needs no common mesh and no shared runs.
defaults:
  - override /fusion: fusion
  - override /dr: pca_sf
  - override /surrogate: ar1
