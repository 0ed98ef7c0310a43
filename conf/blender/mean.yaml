# Averages the scores as they are.
defaults:
  - auto
  - _self_

scale: mean
