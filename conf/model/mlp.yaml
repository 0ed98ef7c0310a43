# An MLP on RankGauss inputs.
defaults:
  - /parts/network@mlp
  - _self_

mlp:
  _target_: outfold.models.networks.MLP
  layers: 2
  width: auto  # auto is smaller where the signal is weak
  members: auto  # an ensemble that shares its weights
  embedding: auto  # periodic features for each number
  sparsity: 0.0003  # an L1 penalty on the gates of the inputs
  dropout: 0.15
  batch_norm: false
