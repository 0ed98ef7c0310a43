# auto follows the table's size and the strength of its signal. Any other LightGBM parameter may be added.
defaults:
  - iterative@_here_
  - _self_

_target_: outfold.models.lightgbm.LightGBM
rounds: 3000
patience: 45
learning_rate: auto
num_leaves: auto
min_data_in_leaf: auto
lambda_l2: auto
feature_fraction: auto
bagging_fraction: 1.0
max_bin: auto
extra_trees: false
