# Averages percentiles among the out-of-fold scores.
defaults:
  - auto
  - _self_

scale: rank
