# A forecast's baseline: the last value.
last:
  _target_: outfold.models.forecast.single.LastValue
