# outfold evaluate run=outputs/runs/NAME input=labelled.csv
# outfold evaluate run=outputs/runs/NAME input=labelled.csv by=month

defaults:
  - parts/ledger@_global_
  - _self_

run: null
input: null  # without it, the rows that dataset.holdout set aside
output: null  # a JSON file for the figures
by: null  # week, month, quarter or year: also score each one, and draw decay and drift on a page
page: null  # that page; by default evaluate.html in the run's folder
in_sample: false  # also score rows that were trained on, or whose labels overlap those
trust: []  # classes of your own that the run may import
