# Written by docs/write_reference.py from the option's dataclass. Change the defaults there.

# `lift`; and if that is not close enough, a small network over inputs and coordinates, which can move a front.
name: moving

# The candidates that draw on a cheaper source.
links:
- adapt: false
  kernel: squared_exponential
  whitening: 0.5
  difference: true
- geometry: plain
- kernel: squared_exponential
- adapt: false
  plane: true
  cheap: nonlinear
- difference: true

# The candidates that do not.
alone:
- geometry: own
  plane: true
  cheap: none
- geometry: own
  adapt: false
  kernel: squared_exponential
  plane: true
  cheap: none
  split: true

# The most oblique directions to look for among the inputs.
ridges: 3

# In a source with more runs, this many serve as inducing points for all.
most_runs: 1200

# The held-out error, as a share of the spread, below which nothing more is tried. Above it, the field is also modelled
# as an amplitude times a shape.
enough: 0.05
