terms:
  _target_: outfold.features.terms.Terms
  min_columns: 64  # a narrower table is left as it is
  keep: 32  # for each class; null keeps every column
