# Written by docs/write_reference.py from the option's dataclass. Change the defaults there.

# Hold out runs of the most trusted source, whole groups at a time, with the cheap runs at the same inputs.
name: kfold

# How many folds; with no more runs than this, each is left out in turn. The default is 10, or 5 for a field.
folds: null

# Shuffles the runs into folds.
seed: 0
