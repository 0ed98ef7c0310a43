# @package _global_
# From raw prices to scores. It needs dataset.time, price and horizon, and dataset.series for a panel.
defaults:
  - override /dataset: stocks
  - override /label: forward_return
  - override /features: history
  - override /model: [lightgbm, linear]

label:
  relative: auto  # a panel learns ranks, which a few wild returns cannot sway
# Labels overlap and series move together, so the rows hold less than `auto` takes them to.
# Chosen out of fold on daily S&P 500 prices from 2013 to June 2016.
model:
  lightgbm:
    num_leaves: 4
    learning_rate: 0.15
    feature_fraction: 0.4
    bagging_fraction: 0.25
    max_bin: 31
    patience: 21
