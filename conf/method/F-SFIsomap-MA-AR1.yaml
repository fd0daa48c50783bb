# @package _global_
# Fields: Isomap per source, aligned, then co-kriging.
defaults:
  - override /fusion: fusion
  - override /dr: isomap
  - override /aligner: procrustes
  - override /surrogate: ar1
