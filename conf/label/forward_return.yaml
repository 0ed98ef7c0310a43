# The target is p(t + lag + h) / p(t + lag) - 1, for dataset.price p and dataset.horizon h.
_target_: outfold.labels.forward_return.ForwardReturn
lag: 1  # a score made at one time is traded so many times later
absolute: false  # the size of the move, whatever its sign
relative: false  # within each time: demean, or rank; auto ranks a panel, unless the task has classes
