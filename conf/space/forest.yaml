model:
  forest:
    column_share: {low: 0.1, high: 1.0}
