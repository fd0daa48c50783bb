# @package _global_
# Fields: kriging from the cheap field's latents to the expensive one's.
defaults:
  - override /fusion: mapping
  - override /dr: pca_sf
  - override /surrogate: gpr
