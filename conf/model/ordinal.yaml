# Regression as one "above b?" classifier for each boundary, read out as an expected value.
defaults:
  - /parts/lightgbm@ordinal.classifier
  - _self_

ordinal:
  _target_: outfold.models.boundaries.Ordinal
  at: null  # boundaries in the target's units, in place of quantiles
  quantiles: [0.1, 0.25, 0.4, 0.55, 0.7, 0.82, 0.91, 0.97]
