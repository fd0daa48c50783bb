# The pressure coefficient at 1001 chord stations on the upper surface of a deformed NACA 0015, by the angle of attack
# (4 to 6 degrees) and the shifts of four control points (-0.01 to 0.01 chord).
#
# The runs were computed for mfkit with XFOIL 6.99, viscous at a Reynolds number of 1e6 and inviscid, on a Latin
# hypercube. Twenty were set aside at random as spares. Of the rest, each run kept is the one farthest from those
# before it: 125 inviscid runs, and viscous runs at the first 25.
data:
  outputs: [Cp]
  units: {alpha: deg}
  sources:
    viscous: {path: naca0015/viscous.npz, fidelity: 0.9}
    inviscid: {path: naca0015/inviscid.npz, fidelity: 0.1}
  test: {path: naca0015/spare.npz}
