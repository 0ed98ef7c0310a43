# A space mirrors the config. A setting gets a range, of whole numbers if both ends are, or a list of choices.
model:
  lightgbm:
    learning_rate: {low: 0.015, high: 0.15, log: true}
    num_leaves: {low: 4, high: 128, log: true}
    min_data_in_leaf: {low: 5, high: 300, log: true}
    lambda_l2: {low: 0.01, high: 300.0, log: true}
    feature_fraction: {low: 0.2, high: 1.0}
    bagging_fraction: {low: 0.5, high: 1.0}
