slices:
  _target_: outfold.features.slices.Slices
  mode: whole  # causal sees only the rows so far, for live scoring
  optional: false  # true skips the step where there is no dataset.slice
