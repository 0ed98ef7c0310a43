forest:
  _target_: outfold.models.forest.Forest
  trees: 100
  column_share: 0.33
  skip_above_rows: null
