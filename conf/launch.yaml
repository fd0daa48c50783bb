# What Hydra's launchers see of a sweep: each job is a number. `mfkit fit -m` sets hydra.sweep.dir.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

job: 0

hydra:
  output_subdir: null
  job: {name: mfkit}
  sweep: {subdir: .}
