# @package _global_
# From raw prices to scores. It needs dataset.time, price and horizon, and dataset.series for a panel.
defaults:
  - override /dataset: stocks
  - override /label: forward_return
  - override /features: history

label:
  relative: auto  # a panel learns ranks, which a few wild returns cannot sway
