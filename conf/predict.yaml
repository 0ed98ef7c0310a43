# outfold predict run=outputs/runs/NAME input=new.csv output=scores.csv

run: null  # a run folder, or its model folder
input: null  # columns are matched by name
output: null  # ends in .csv or .parquet
in_sample: false  # allow rows that are no later than the training rows
members: false  # add each model's own score

like: null  # a contest's sample submission, whose columns and rows the output takes
cells: auto  # for like: labels or probabilities; auto follows the sample's cells and the run's metric

# For forecasts. The input is the history of each series, and by default the origin is its last date.
since: null  # the first origin of a backtest; each origin uses only the rows up to it
every: 1  # the dates from one origin to the next
future: null  # a file with the coming trading days, and the columns of dataset.known

trust: []  # classes of your own that the run may import
