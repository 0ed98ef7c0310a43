# SVR on the ratio of change, for forecasts.
svr:
  _target_: outfold.forecast.models.svr.SVR
  max_rows: 3000  # drawn by weight
  C: 0.5
  epsilon: 0.05
  gamma: 0.3
