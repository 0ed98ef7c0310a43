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

forest:
  skip_above_rows: 12000  # on larger tables it costs much and adds little
mlp:
  members: 4  # beside the others, more cost much and add little
kernel:
  skip_above_rows: 25000  # it learns from a sample
