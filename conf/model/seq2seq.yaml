# A GRU encoder and decoder, for forecasts.
defaults:
  - /parts/network@seq2seq
  - _self_

seq2seq:
  _target_: outfold.forecast.models.seq2seq.Seq2Seq
  max_rows: 30000  # drawn by weight
  width: 48
  dropout: 0.1
  context_dropout: 0.5
  epochs: 24
  learning_rate: 0.008
  patience: 4
  averaging: 3.0
  weight_decay: 0.2
