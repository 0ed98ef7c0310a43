pairs:
  _target_: outfold.features.pairs.Pairs
  candidates: 600  # the most correlated pairs that are tried
  most: 12
  least_gain: 30
  with_time: true
