# outfold predict run=outputs/runs/NAME input=new.csv output=scores.csv

run: null  # a run folder, or its model folder
input: null  # columns are matched by name
output: null  # ends in .csv or .parquet
in_sample: false  # allow rows that are no later than the training rows
since: null  # the first time to score, or a forecast's first origin; earlier rows are only history
members: false  # add each model's own score

like: null  # a contest's sample submission, whose columns and rows the output takes
cells: auto  # for like: labels or probabilities; auto follows the sample's cells and the run's metric

# For forecasts. The input is the history of each series, and by default the origin is its last date.
every: 1  # with since, the dates from one origin to the next; each uses only the rows up to it
future: null  # a file with the coming trading days, and the columns of dataset.known

trust: []  # classes of your own that the run may import
