# @package _global_
# Fields: co-kriging in a basis from the expensive runs.
defaults:
  - override /fusion: fusion
  - override /dr: pca_hf
  - override /surrogate: ar1
