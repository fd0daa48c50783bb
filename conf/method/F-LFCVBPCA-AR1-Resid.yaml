# @package _global_
# Fields: F-LFPCA-AR1-Resid averaged over bases from subsets of the cheap runs.
defaults:
  - override /fusion: fusion
  - override /dr: cvbpca
  - override /surrogate: ar1
  - override /residual: tenscov
