# @package _global_
# Fields: co-kriging in a basis from all runs.
defaults:
  - override /fusion: fusion
  - override /dr: pca_mf
  - override /surrogate: ar1
