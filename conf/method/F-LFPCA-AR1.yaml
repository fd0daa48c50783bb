# @package _global_
# Fields: co-kriging in a basis from the cheap runs.
defaults:
  - override /fusion: fusion
  - override /dr: pca_lf
  - override /surrogate: ar1
