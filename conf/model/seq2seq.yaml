# A GRU encoder of each row's recent history. A forecast also has a decoder.
defaults:
  - /parts/network@seq2seq
  - /parts/window@_global_.features.window
  - _self_

seq2seq:
  _target_: outfold.forecast.models.seq2seq.Seq2Seq
  max_rows: 30000  # of a forecast, drawn by weight
  width: 48
  dropout: 0.1
  context_dropout: 0.5  # of a forecast
  category_width: 0
  epochs: 24
  learning_rate: 0.008
  patience: 4
  averaging: 3.0
  weight_decay: 0.2
