# An aerodynamic database from three sources with different ranges, and a corner (slow, at a high angle) that none covers.
# SYNTHETIC: all rows come from a few made-up formulas, laid out like the F-16C study of the AMDF paper. The names
# of the sources say which tools they imitate; no such tool was run.
# The functions are in mfkit/problems/analytic.py. Add method=auto on the command line to compare with the default.
method: amdf
data:
  inputs: [mach, alpha, beta]
  outputs: [CL, CD]
  bounds: {mach: [0.1, 1.4], alpha: [-20, 50], beta: [0, 10]}
  units: {alpha: deg, beta: deg}
  transform: {CD: log}
  sources:
    cfd:
      path: aircraft/cfd.csv
      fidelity: 0.8
      bounds: {mach: [0.1, 1], alpha: [-5, 30], beta: [0, 10]}
    lattice:
      path: aircraft/lattice.csv
      fidelity: 0.1
      bounds: {mach: [0.1, 0.6], alpha: [-20, 12], beta: [0, 10]}
    handbook:
      path: aircraft/handbook.csv
      fidelity: 0.1
      bounds: {mach: [0.65, 1.4], alpha: [-20, 50], beta: [0, 10]}
  test: {path: aircraft/test.csv}
