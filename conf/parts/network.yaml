# What all networks share.
defaults:
  - iterative@_here_
  - _self_

epochs: 100
patience: 4
batch_size: auto
learning_rate: 0.003
weight_decay: 0.01
averaging: 1.0  # the saved weights are a running average over about this many epochs
group_dropout: 0.05  # the chance that a row loses a whole block of features
contrastive: 0.0  # the weight of a loss that draws the rows of a slice together
device: auto  # a GPU if there is one
