# @package _global_
# The default: the most accurate pipeline we know, with nothing to tune.
defaults:
  - override /fusion: auto
