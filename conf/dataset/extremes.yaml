# A simulated number with a rare high band.
defaults:
  - file
  - _self_

_target_: outfold.datasets.extremes.simulate_extremes
rows: 8000
revealed: 1.0  # from 0 to 1: how far the features show which rows are in the band
seed: 0

target: level
