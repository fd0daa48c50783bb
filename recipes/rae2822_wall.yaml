# Wall pressure of a deformed RAE 2822 at Mach 0.725, straight from SU2 8.5.0's surface files (four of their columns).
# Each runs.csv has a row per run: the inputs, and the name of that run's file. The airfoil changes shape between runs.
#   mfkit fit recipes/rae2822_wall.yaml bundle=wall.zarr.zip
#   mfkit predict wall.zarr.zip recipes/rae2822_wall/query.csv --out wall.vtu
data:
  inputs: [alpha, camber_front, camber_rear]
  outputs: [Pressure_Coefficient]
  units: {alpha: deg}
  sources:
    rans: {path: rae2822_wall/rans_coarse/runs.csv, files: surface, fidelity: 0.9, cost: 2.5}
    euler: {path: rae2822_wall/euler/runs.csv, files: surface, fidelity: 0.1, cost: 1}
