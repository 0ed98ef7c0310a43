# The rule that suits the metric, else the likeliest of many classes or a number as it is.
# For two classes, a steadied threshold:
trust: 0.7  # the share of the curve that comes from the calibrated probabilities, not the labels
metric: null  # what the cut maximises; by default the run's metric, or mcc if that ignores the cut
