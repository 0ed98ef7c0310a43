# LightGBM with random split points: smoother, and wrong in other places.
defaults:
  - /parts/lightgbm@extra_trees
  - _self_

extra_trees:
  extra_trees: true
  feature_fraction: 0.8
