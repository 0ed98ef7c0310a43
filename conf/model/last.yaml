# A forecast's baseline: the last value.
last:
  _target_: outfold.forecast.models.single.LastValue
