model:
  xgboost:
    learning_rate: {low: 0.015, high: 0.15, log: true}
    max_depth: {low: 2, high: 10}
    min_child_weight: {low: 0.1, high: 100.0, log: true}
    reg_lambda: {low: 0.01, high: 300.0, log: true}
    colsample_bytree: {low: 0.2, high: 1.0}
    subsample: {low: 0.5, high: 1.0}
