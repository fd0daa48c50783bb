# @package _global_
# Scalars: extended co-kriging, with any number of unranked cheap sources.
defaults:
  - override /fusion: fusion
  - override /dr: none
  - override /surrogate: eck
