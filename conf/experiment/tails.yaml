# @package _global_
# Regression where rare high values decide the score.
defaults:
  - /parts/lightgbm@model.boundaries.classifier
  - override /dataset: extremes
  - override /decision: tails
  - _self_

model:
  boundaries:  # set here, so that it stays whichever regressors are chosen
    _target_: outfold.models.boundaries.Boundaries
    at: null  # boundaries in the target's units, as in [6.1,11.1], in place of quantiles
    quantiles: [0.85, 0.98]
