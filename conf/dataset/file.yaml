# The keys of `dataset`, as in dataset.target=y. Columns with no role are features.
path: null  # a CSV, TSV, Parquet, Feather or xlsx file, or a glob of them
target: null
task: auto  # binary, multiclass, regression
positive: null  # which of two labels counts as positive
above: null  # makes a number a label: whether the target exceeds this

group: null  # rows that share it never lie on both sides of a split
time: null  # validation lies after training
horizon: null  # how far a label looks ahead: distinct times, a duration such as 20D, or a column of ends
slice: null  # rows seen at one moment, for cross-sectional features
weight: null
id: null  # copied to outputs
ignore: []
fold: null  # your own folds; -1 only trains
series: null  # the stock or contract that recurs over time
product: null
expiry: null
holdout: null  # a share, or the first time, to set aside for `outfold evaluate`

# For forecasts. Unset, the first four are found by their usual names.
price: null
margin: null
fee: null
customers: []  # volume or open interest by customer group
known: []  # columns whose future values `predict` will be given; the time column stands for the calendar

# Only for files that leave a doubt.
categorical: []  # columns to read as categories, whatever they look like
coerce: []  # columns in which a cell that is no number, date or time is a blank
header: null  # false: the first row is data, and the columns are column_1, column_2, ...
rename: []  # [[old,new], ...]
encoding: null
separator: null
decimal: null
date_format: null
timezone: null  # such as Europe/Berlin; unset, that of each column of dates
sheet: null
