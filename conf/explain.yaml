# outfold explain run=outputs/runs/NAME                         (the blend, on out-of-fold rows)
# outfold explain run=outputs/runs/NAME of=lightgbm row=17      (exact values, and row 17's waterfall)
# outfold explain run=outputs/runs/NAME input=book.csv rows=all portfolio=position

run: null
input: null  # new rows for the saved model; without it, out-of-fold rows, each by its own fold's models
output: null  # a folder; by default explain/MODEL in the run's
of: auto  # blend, or a model's name (model=NAME works too); auto is the blend if the run has several
outcome: null  # which class, or which output of a forecast; by default the first
method: auto  # tree is exact, for LightGBM and XGBoost; permutation suits any model
rows: auto  # how many rows to sample, or all
row: null  # the waterfall's row: its position in the file, from 0; by default the highest output
background:  # for permutation: what stands in for a feature that is left out
  kind: sample  # stratified, mean
  rows: 32
orders: 1  # random orders for each background row, each walked both ways
derived: merged  # credits derived features to the columns that they come from; apart shows each one
overfitting: true  # also explains as many training rows, to compare
portfolio: null  # the column that weights the exposure report, signed if you like; by default dataset.weight
seed: 0
trust: []  # classes of your own that the run may import
