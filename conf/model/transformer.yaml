# A Transformer with a token for each block of features.
defaults:
  - /parts/network@transformer
  - _self_

transformer:
  _target_: outfold.models.networks.Transformer
  learning_rate: 0.003
  layers: 1
  width: 32
  heads: 2
  max_tokens: 16
  dropout: 0.1
