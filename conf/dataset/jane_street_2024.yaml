# The layout of train.parquet in the Jane Street contest of 2024. Give dataset.path, and metric=weighted_r2.
defaults:
  - file
  - _self_

target: responder_6
task: regression
time: date_id
horizon: 1
series: symbol_id
weight: weight
ignore: [responder_0, responder_1, responder_2, responder_3, responder_4, responder_5, responder_7, responder_8]
