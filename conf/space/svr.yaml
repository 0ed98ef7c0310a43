model:
  svr:
    C: {low: 0.05, high: 5.0, log: true}
    epsilon: {low: 0.01, high: 0.3, log: true}
    gamma: {low: 0.03, high: 3.0, log: true}
