model:
  transformer:
    learning_rate: {low: 0.0005, high: 0.02, log: true}
    weight_decay: {low: 0.001, high: 0.3, log: true}
    dropout: {low: 0.0, high: 0.4}
    layers: {low: 1, high: 3}
    width: [16, 32, 64]
