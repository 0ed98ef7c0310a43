# Folds with the same share of each tenth of the weights.
defaults:
  - kfold
  - _self_

stratify: weight
