# @package _global_
# Fields: PCA and kriging of the expensive runs alone.
defaults:
  - override /fusion: single
  - override /dr: pca_hf
  - override /surrogate: gpr
