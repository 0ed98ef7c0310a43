# Needs pip install 'outfold[catboost]'. auto follows the table's size and the strength of its signal.
# Any other CatBoost parameter may be added.
defaults:
  - /parts/iterative@catboost
  - _self_

catboost:
  _target_: outfold.models.catboost.CatBoost
  rounds: 3000
  patience: 39
  learning_rate: auto
  depth: auto
  l2_leaf_reg: auto
  max_bin: 127
  one_hot_max_size: 10  # a column with more categories gets ordered target statistics
  max_ctr_complexity: 2  # how many columns one such statistic may combine
