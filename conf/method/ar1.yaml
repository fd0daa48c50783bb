# @package _global_
# Scalars: recursive co-kriging.
defaults:
  - override /fusion: fusion
  - override /dr: none
  - override /surrogate: ar1
