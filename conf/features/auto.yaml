# Each of these steps changes nothing on a table that it does not suit.
defaults:
  - encodings
  - pairs
  - slices
  - terms
  - _self_

pairs:
  with_time: false  # under drift, a relation between two columns tends to break
slices:
  optional: true
