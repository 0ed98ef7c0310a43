# An MLP on RankGauss inputs.
defaults:
  - /parts/network@mlp
  - _self_

mlp:
  _target_: outfold.models.networks.MLP
  layers: 2
  width: 128
  members: 4  # an ensemble that shares its weights
  embedding: auto  # periodic features for each number
  dropout: 0.1
  batch_norm: false
