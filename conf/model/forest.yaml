forest:
  _target_: outfold.models.forest.Forest
  trees: 100
  column_share: 0.33  # of the columns, at each split; 1 is all
  skip_above_rows: null
