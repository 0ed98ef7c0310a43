# What `train seconds=N` tries once the run's own models are fitted. Each is its parent with other settings,
# and is tried only if the run has that parent: early if the parent helps, and else last.

deep_smooth:
  parent: deep
  settings: {activation: silu, patience: 10}
deep_residual:
  parent: deep
  settings: {activation: silu, residual: true, weight_decay: 0.5, patience: 10}
deep_wide:
  parent: deep
  settings: {width: 256, weight_decay: 0.3, learning_rate: 0.005, patience: 10}
kernel_fine:
  parent: kernel
  settings: {max_rows: 7000, search_rows: 1500, search_steps: 30}
kernel_even:
  parent: kernel
  settings: {search_rows: 1000, prior: 30.0}
catboost:  # only with model=auto, and where it is installed
  parent: lightgbm
  library: catboost
  settings: {}
lightgbm_shallow:
  parent: lightgbm
  settings: {num_leaves: 6, feature_fraction: 0.3, learning_rate: 0.04, patience: 100, rounds: 6000}
lightgbm_deep:
  parent: lightgbm
  settings: {num_leaves: 96, feature_fraction: 0.4, learning_rate: 0.03, patience: 60}
extra_trees_deep:
  parent: extra_trees
  settings: {num_leaves: 64, feature_fraction: 0.6, learning_rate: 0.04, patience: 90, rounds: 6000}
mlp_long:
  parent: mlp
  settings: {members: 8, width: 128, dropout: 0.1, learning_rate: 0.005, averaging: 3.0, epochs: 100, patience: 6}
forest_wide:
  parent: forest
  settings: {trees: 200, column_share: 0.8}
