# The likeliest of many classes, a number as it is, and for two classes a steadied threshold:
trust: 0.3  # mixes in this share of the curve that the calibrated probabilities expect
smoothing: 0.3  # smooths the curve over this many log odds of the share of rows taken
