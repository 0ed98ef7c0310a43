# outfold train                      (the market recipe on the simulated market)
# outfold train dataset=file dataset.path=my.csv dataset.target=y dataset.group=customer
# outfold train -m model=lightgbm,xgboost,[lightgbm,mlp] weights=none,sqrt
# outfold train from=outputs/runs/NAME dataset.path=longer.csv
# outfold train --cfg job            (prints every key)

defaults:
  - _self_
  - parts/run@_global_
  - dataset: market  # file, exchange, extremes, stocks, jane_street_2020, jane_street_2024
  - label: none  # forward_return, barrier: make the target from dataset.price
  # kfold, stratified, group, stratified_group, weight_buckets, walk_forward, rolling_origins, column
  - splitter: auto
  - parts/raw@features.raw
  - features: auto  # raw, blocks, slices, pairs, terms, ranks, prune, history, futures, or a list
  - weights: sqrt  # none, raw, resample
  # lightgbm, extra_trees, xgboost, forest, linear, mlp, transformer, autoencoder, ordinal, or a list;
  # with a time also seq2seq, and for forecasts last, arima, svr
  - model: auto
  - blender: auto  # rank, mean, fusion
  - decision: auto  # threshold, top_n, tails
  - engine: local  # dask
  - cache: local
  - tracking: mlflow  # none
  - from: null  # a run folder, whose config replaces these defaults; trust=[...] for classes of your own
  - experiment: null  # market, futures, tails, stocks

metric: auto  # a name, or module.function; auto is mcc for classes, mse for numbers, rank_ic for stocks
seeds: [0]  # each model is fitted once for each, and its scores are averaged
refit: auto  # true saves a refit on all rows, false the average of the fold models; auto refits with a time
task:  # for regression
  loss: auto  # squared, absolute, huber; auto is absolute for metric=mae, else squared
  transform: auto  # none, log, log1p, sqrt, asinh; auto is log1p for metric=rmsle, else none
