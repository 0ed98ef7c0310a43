# Wherever it is listed, it runs before raw, which would hide the rarer categories.
encodings:
  _target_: outfold.features.encodings.Encodings
  min_categories: 32  # a column with fewer is left to the models
