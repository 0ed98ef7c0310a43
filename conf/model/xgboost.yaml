# auto follows the table's size and the strength of its signal. Any other XGBoost parameter may be added.
defaults:
  - /parts/iterative@xgboost
  - _self_

xgboost:
  _target_: outfold.models.xgboost.XGBoost
  rounds: 3000
  patience: 39
  learning_rate: auto
  max_depth: auto
  min_child_weight: auto
  reg_lambda: auto
  colsample_bytree: auto
  subsample: 0.8
  max_bin: 63
  device: auto  # a GPU if there is one
