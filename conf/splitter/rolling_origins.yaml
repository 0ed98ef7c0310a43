# For forecasts: every row of the last 30% of the times is an origin, in three forward folds.
defaults:
  - walk_forward
  - _self_

folds: 3
start: 0.7
