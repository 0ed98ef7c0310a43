# Slice features if there is a dataset.slice, else raw.
defaults:
  - slices
  - _self_

slices:
  optional: true
