# Written by docs/write_reference.py from the option's dataclass. Change the defaults there.

# Average GPs that use the cheap sources in different ways, or not at all, each where it deserves trust.
name: experts

# The candidates that draw on a cheaper source.
links:
- geometry: plain
  plane: true
  cheap: nonlinear
- geometry: plain
  additive: true
- adapt: false
- adapt: false
  kernel: squared_exponential

# The candidates that do not.
alone:
- geometry: bent
  cheap: none
- geometry: bent
  kernel: squared_exponential
  plane: true
  cheap: none
- geometry: plain
  kernel: squared_exponential
  cheap: none
- geometry: plain
  kernel: matern32
  plane: true
  cheap: none

# The most oblique directions to look for among the inputs.
ridges: 3

# In a source with more runs, this many serve as inducing points for all.
most_runs: 1200
