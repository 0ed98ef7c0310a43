# As sqrt, with each tenth of the weights given the share that it has in new data.
defaults:
  - sqrt
  - _self_

_target_: outfold.data.weights.resampled_like
like: null  # the file of new data
column: ${dataset.weight}
