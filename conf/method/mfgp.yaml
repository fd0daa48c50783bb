# @package _global_
# Scalars: one Gaussian process over all sources, with a shared trend and partly shared residuals.
defaults:
  - override /fusion: fusion
  - override /dr: none
  - override /surrogate: mfgp
