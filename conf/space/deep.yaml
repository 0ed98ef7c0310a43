model:
  deep:
    learning_rate: {low: 0.002, high: 0.02, log: true}
    weight_decay: {low: 0.01, high: 1.0, log: true}
    activation: [relu, silu]
    residual: [false, true]
    width: [64, 128, 256]
