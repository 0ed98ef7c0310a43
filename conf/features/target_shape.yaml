# For regression: learns a long-tailed target by its root or logarithm, and continues a trend.
target_shape:
  _target_: outfold.features.target_shape.TargetShape
  scale: ${task.transform}  # auto chooses one
  trend: true
