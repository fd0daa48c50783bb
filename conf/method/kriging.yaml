# @package _global_
# Scalars: a Gaussian process on the expensive runs alone.
defaults:
  - override /fusion: single
  - override /dr: none
  - override /surrogate: gpr
