model:
  kernel:
    prior: {low: 0.3, high: 100.0, log: true}
    search_rows: [400, 700, 1200]
