# Each group's file names an option; its settings and their defaults are listed by `mfkit fit --help`.
defaults:
  - dr: pca
  - aligner: none
  - surrogate: gpr
  - residual: none
  - fusion: auto
  - decomposition: none
  - validation: kfold
  - tracking: mlflow
  - method: auto
  - _self_

transfer: nearest # or linear: how a field is carried to the most trusted source's mesh
bundle: null # where `mfkit fit` saves the model; by default a new file under artifacts/
