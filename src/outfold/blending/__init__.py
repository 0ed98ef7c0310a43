"""From the models' scores to a prediction: blenders, calibration and decision rules."""
