# @package _global_
# Scalars: a least-squares sum of the cheap sources and a polynomial.
defaults:
  - override /fusion: fusion
  - override /dr: none
  - override /surrogate: select_lr_mfs
