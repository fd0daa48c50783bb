# @package _global_
# Fields: co-kriging in a basis that holds the expensive runs exactly.
defaults:
  - override /fusion: fusion
  - override /dr: cpca
  - override /surrogate: ar1
