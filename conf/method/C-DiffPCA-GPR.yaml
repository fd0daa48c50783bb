# @package _global_
# Fields: the cheap field plus PCA and kriging of the difference.
defaults:
  - override /fusion: corrective
  - override /dr: pca_diff
  - override /surrogate: gpr
