# The target is a column of the table: dataset.target.
