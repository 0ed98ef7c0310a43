model:
  mlp:
    learning_rate: {low: 0.001, high: 0.03, log: true}
    weight_decay: {low: 0.001, high: 0.3, log: true}
    dropout: {low: 0.0, high: 0.5}
    layers: {low: 1, high: 4}
    width: [32, 64, 128, 256]
