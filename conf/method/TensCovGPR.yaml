# @package _global_
# Fields: one Gaussian process for the whole field, on the expensive runs alone.
defaults:
  - override /fusion: single
  - override /dr: none
  - override /surrogate: tenscov
