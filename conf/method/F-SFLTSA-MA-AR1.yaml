# @package _global_
# Fields: local tangent space alignment per source, aligned, then co-kriging.
defaults:
  - override /fusion: fusion
  - override /dr: ltsa
  - override /aligner: procrustes
  - override /surrogate: ar1
