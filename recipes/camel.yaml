# The six-hump camel from one source that leaves half of the design space empty: a test of extrapolation.
# The functions are in mfkit/problems/analytic.py. Add method=auto on the command line to compare with the default.
method: amdf
data:
  inputs: [x1, x2]
  outputs: [y]
  bounds: {x1: [-2, 2], x2: [-2, 2]}
  sources:
    hf:
      path: camel/hf.csv
      fidelity: 1
      bounds: {x1: [-2, 0.8], x2: [-2, 0.8]}
  test: {path: camel/test.csv}
