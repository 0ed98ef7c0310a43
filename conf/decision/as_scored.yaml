# The number as the blend gives it, whatever the metric.
_target_: outfold.blending.decisions.AsScored
