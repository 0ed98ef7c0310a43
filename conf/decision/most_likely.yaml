# The likeliest of many classes, whatever the metric.
_target_: outfold.blending.decisions.MostLikely
