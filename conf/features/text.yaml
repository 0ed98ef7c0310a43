# For columns of free text. Wherever it is listed, it runs before raw.
text:
  _target_: outfold.features.text.Text
  penalty: 2.0  # of the ridge regression
  max_characters: 2000  # of each text; the rest is not read
  max_ngrams: 200000  # the commonest
  sample_characters: 20000000  # a column with more is learned from a sample of its rows
