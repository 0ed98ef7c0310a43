# What all networks share. A network of your own gets these for the keys that its file leaves out.
defaults:
  - iterative@_here_
  - _self_

epochs: auto  # at most; auto is 5, or 800 steps if that is more
patience: 3  # in checks, which come about every 50 steps
batch_size: auto
learning_rate: 0.01
weight_decay: 0.05
averaging: 1.0  # the saved weights are a running average over about this many checks
input_scale: ranks  # numbers go in as RankGauss; own keeps their shape
category_width: 4  # of the embedding of a column with over 64 categories; 0 keeps the commonest 64, one-hot
group_dropout: 0.0  # the chance that a row loses a whole block of features
contrastive: 0.0  # the weight of a loss that draws the rows of a slice together
device: auto  # a GPU if there is one
