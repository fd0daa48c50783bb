# @package _global_
# Fields: the expensive field filled in from the cheap one by gappy PCA.
defaults:
  - override /fusion: mapping
  - override /dr: gpca
  - override /surrogate: none
