# Gramacy and Lee's function of six inputs. Its ripples lie in the half that only the cheap source covers.
# The AMDF paper uses 4,096 cheap runs; 600 keep the file small.
# The functions are in mfkit/problems/analytic.py. Add method=auto on the command line to compare with the default.
method: amdf
data:
  inputs: [x1, x2, x3, x4, x5, x6]
  outputs: [y]
  bounds: {x1: [0, 1], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1], x6: [0, 1]}
  sources:
    hf:
      path: gramacy_lee/hf.csv
      fidelity: 0.9
      bounds: {x1: [0, 0.5], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1], x6: [0, 1]}
    lf:
      path: gramacy_lee/lf.csv
      fidelity: 0.1
      bounds: {x1: [0, 1], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1], x6: [0, 1]}
  test: {path: gramacy_lee/test.csv}
