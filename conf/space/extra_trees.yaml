model:
  extra_trees:
    learning_rate: {low: 0.02, high: 0.2, log: true}
    num_leaves: {low: 8, high: 256, log: true}
    min_data_in_leaf: {low: 2, high: 200, log: true}
    lambda_l2: {low: 0.01, high: 100.0, log: true}
    feature_fraction: {low: 0.3, high: 1.0}
