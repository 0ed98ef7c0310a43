# ARIMA on each series, for forecasts.
arima:
  _target_: outfold.forecast.models.single.Arima
  order: [1, 1, 1]
  refit_every: 32  # rows; an estimate reads the rest of features.futures.history
