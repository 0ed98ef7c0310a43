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
  # kfold, stratified, group, stratified_group, weight_buckets, walk_forward, combinatorial,
  # rolling_origins, column
  - splitter: auto
  - parts/raw@features.raw
  # raw, text, encodings, calendar, target_shape, blocks, slices, pairs, terms, ranks, prune, history,
  # futures, or a list
  - features: auto
  - weights: sqrt  # none, raw, resample
  # lightgbm, extra_trees, xgboost, catboost, forest, linear, kernel, mlp, deep, transformer, autoencoder,
  # ordinal, or a list; with a time also seq2seq, and for forecasts last, arima, svr
  - model: auto
  - blender: auto  # stack, rank, mean, fusion
  - decision: auto  # threshold, most_likely, as_scored, top_n, tails
  - engine: local  # dask
  - cache: local
  - tracking: mlflow  # none
  - from: null  # a run folder, whose config replaces these defaults; trust=[...] for classes of your own
  - experiment: null  # market, futures, tails, stocks

metric: auto  # a name, or module.function; auto is mcc for classes, mse for numbers, rank_ic for stocks
seeds: [0]  # each model is fitted once for each, and its scores are averaged
may_drop: []  # models that stop after the first fold, if the blend has no use for them; model=auto lists its own
seconds: null  # a budget, which is spent on more models, settings and seeds
refit: auto  # true saves a refit on all rows, false the average of the fold models; auto refits with a time
interval: null  # for regression, as 0.9: predictions get a low and a high that hold this share of targets
task:  # for regression
  loss: auto  # squared, absolute, huber, poisson, tweedie, quantile; auto follows the metric
  transform: auto  # none, log, log1p, sqrt, asinh; auto follows the metric, and else the target's shape
  quantile: auto  # for loss=quantile; auto is that of metric=pinball@0.9, else 0.5
  power: auto  # for loss=tweedie, between 1 and 2; auto is 1.5
