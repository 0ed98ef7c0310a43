# The likeliest of many classes, a number as it is, and for two classes a steadied threshold:
trust: 0.7  # the share of the curve that comes from the calibrated probabilities, not the labels
