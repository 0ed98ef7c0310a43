# A supervised autoencoder, whose code feeds an MLP.
defaults:
  - /parts/network@autoencoder
  - _self_

autoencoder:
  _target_: outfold.models.networks.Autoencoder
  code: 64
  learning_rate: 0.003
  layers: 2
  width: 128
  noise: 0.1
  reconstruction: 1.0  # the weight of rebuilding the input
  dropout: 0.2
