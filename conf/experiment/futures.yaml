# @package _global_
# The next values of each series, from six models and their fusion. dataset.horizon sets the steps.
defaults:
  - override /dataset: exchange
  - override /splitter: rolling_origins
  - override /features: futures
  - override /model: [last, arima, svr, seq2seq, lightgbm, xgboost]
  - override /blender: fusion

task:
  forecast:
    _target_: outfold.forecast.task.ForecastSettings
    size_power: 0.6  # a row's weight grows with its level to this power
    half_life: 0.35  # and halves over this share of the table's times
    max_rows: 60000  # of origins times steps, drawn by weight, for models that are not made for series

model:
  lightgbm:
    rounds: 300
    learning_rate: 0.08
    num_leaves: 31
    min_data_in_leaf: 100
    lambda_l2: 0.0
    feature_fraction: 0.3
    max_bin: 63
  xgboost:
    rounds: 180
    learning_rate: 0.1
    max_depth: 6
    min_child_weight: 50
    reg_lambda: 1.0
    colsample_bytree: 0.3
    max_bin: 63
