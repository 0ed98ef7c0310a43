# The layout of train.csv in the Jane Street contest of 2020. Give dataset.path, and metric=utility.
# ts_id differs in every row, so it groups nothing: the split is by date, with a gap.
defaults:
  - file
  - _self_

target: resp
above: 0
time: date
horizon: 31
weight: weight
id: ts_id
ignore: [resp_1, resp_2, resp_3, resp_4]
