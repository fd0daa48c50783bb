# Forrester's function. The expensive source stops at 0.6; of two unranked cheap ones, only the second goes on.
# The functions are in mfkit/problems/analytic.py. Add method=auto on the command line to compare with the default.
method: amdf
data:
  inputs: [x]
  outputs: [y]
  bounds: {x: [0, 1]}
  sources:
    hf:
      path: forrester/hf.csv
      fidelity: 0.9
      bounds: {x: [0, 0.6]}
    lf1:
      path: forrester/lf1.csv
      fidelity: 0.05
      bounds: {x: [0, 0.6]}
    lf2:
      path: forrester/lf2.csv
      fidelity: 0.05
      bounds: {x: [0.3, 1]}
  test: {path: forrester/test.csv}
