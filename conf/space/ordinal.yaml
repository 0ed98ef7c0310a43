model:
  ordinal:
    classifier:
      learning_rate: {low: 0.02, high: 0.15, log: true}
      num_leaves: {low: 4, high: 64, log: true}
      min_data_in_leaf: {low: 5, high: 200, log: true}
      feature_fraction: {low: 0.2, high: 1.0}
