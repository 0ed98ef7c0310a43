# The exact best cut, among all distinct scores.
_target_: outfold.blending.decisions.Threshold
metric: null  # what the cut maximises; by default the run's metric, or mcc if that ignores the cut
