# An MLP for a strong signal: no dropout, numbers in their own scale, and up to 6,000 steps.
defaults:
  - /parts/network@deep
  - _self_

deep:
  _target_: outfold.models.networks.Deep
  layers: 3
  width: 128
  activation: relu  # for sharp rules; silu suits a smooth signal
  residual: false
  input_scale: own
  batch_size: 256
  weight_decay: 0.2
  averaging: 4.0
  patience: 5  # or three tenths of the checks so far, if that is more
