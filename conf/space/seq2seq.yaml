model:
  seq2seq:
    learning_rate: {low: 0.001, high: 0.02, log: true}
    weight_decay: {low: 0.01, high: 0.5, log: true}
    dropout: {low: 0.0, high: 0.4}
    width: [24, 48, 96]
