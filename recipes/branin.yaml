# Branin's function. The expensive source covers half of the square, and the cheap one, strongly biased, all of it.
# The functions are in mfkit/problems/analytic.py. Add method=auto on the command line to compare with the default.
method: amdf
data:
  inputs: [x1, x2]
  outputs: [y]
  bounds: {x1: [0, 1], x2: [0, 1]}
  sources:
    hf:
      path: branin/hf.csv
      fidelity: 0.9
      bounds: {x1: [0.5, 1], x2: [0, 1]}
    lf:
      path: branin/lf.csv
      fidelity: 0.1
      bounds: {x1: [0, 1], x2: [0, 1]}
  test: {path: branin/test.csv}
