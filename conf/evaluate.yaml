# outfold evaluate run=outputs/runs/NAME input=labelled.csv

defaults:
  - parts/ledger@_global_
  - _self_

run: null
input: null  # without it, the rows that dataset.holdout set aside
output: null  # a JSON file for the figures
in_sample: false  # also score rows that were trained on, or whose labels overlap those
trust: []  # classes of your own that the run may import
