model:
  catboost:
    learning_rate: {low: 0.03, high: 0.25, log: true}
    depth: {low: 3, high: 8}
    l2_leaf_reg: {low: 0.3, high: 100.0, log: true}
    max_ctr_complexity: {low: 1, high: 3}
