blocks:
  _target_: outfold.features.blocks.Blocks
  method: hierarchical  # kmeans, spectral
  count: 12
  distance: null  # cut the hierarchy at this 1 - |correlation|, in place of a count
  residuals: true
