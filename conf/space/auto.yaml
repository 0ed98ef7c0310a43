# A space for each model. Only those of the run's models are searched.
defaults:
  - lightgbm
  - extra_trees
  - xgboost
  - catboost
  - forest
  - linear
  - kernel
  - mlp
  - deep
  - autoencoder
  - transformer
  - ordinal
  - arima
  - svr
  - seq2seq
