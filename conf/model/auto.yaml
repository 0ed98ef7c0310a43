# Cheap models that err in different ways.
defaults:
  - lightgbm
  - extra_trees
  - linear
  - mlp
  - forest
  - deep
  - kernel
  - /parts/may_drop@_global_
  - _self_

# A booster that still gains after so many rounds has met a signal that suits the others better.
lightgbm:
  rounds: 2000
extra_trees:
  rounds: 1500
forest:
  skip_above_rows: 12000  # on larger tables it costs much and adds little
mlp:
  members: 4  # beside the others, more cost much and add little
kernel:
  skip_above_rows: 25000  # it learns from a sample
