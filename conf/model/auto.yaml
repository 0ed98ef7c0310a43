# Cheap models that err in different ways.
defaults:
  - lightgbm
  - extra_trees
  - linear
  - mlp
  - forest
  - _self_

forest:
  skip_above_rows: 12000  # on larger tables it costs much and adds little
