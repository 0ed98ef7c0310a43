ranks:
  _target_: outfold.features.ranks.Ranks
  within: fold  # slice
