# Folds with the same share of each class, or of each tenth of a numeric target.
defaults:
  - kfold
  - _self_

stratify: label
