# outfold predict run=outputs/runs/NAME input=new.csv output=scores.csv

run: null  # a run folder, or its model folder
input: null  # columns are matched by name
output: null  # ends in .csv or .parquet
in_sample: false  # allow rows that are no later than the training rows
trust: []  # classes of your own that the run may import
