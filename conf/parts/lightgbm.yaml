# auto follows the table's size and the strength of its signal. Any other LightGBM parameter may be added.
defaults:
  - iterative@_here_
  - _self_

_target_: outfold.models.lightgbm.LightGBM
rounds: 3000
patience: 39
learning_rate: auto
num_leaves: auto
min_data_in_leaf: auto
lambda_l2: auto
feature_fraction: auto
bagging_fraction: 0.8
max_bin: auto
extra_trees: false
