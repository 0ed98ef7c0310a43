# Each of these steps changes nothing on a table that it does not suit.
defaults:
  - text
  - encodings
  - calendar
  - pairs
  - slices
  - terms
  - target_shape
  - _self_

pairs:
  with_time: false  # under drift, a relation between two columns tends to break
slices:
  optional: true
