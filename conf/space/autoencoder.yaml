model:
  autoencoder:
    learning_rate: {low: 0.0005, high: 0.02, log: true}
    dropout: {low: 0.0, high: 0.5}
    noise: {low: 0.0, high: 0.4}
    reconstruction: {low: 0.03, high: 3.0, log: true}
    code: [16, 32, 64, 128]
    width: [64, 128, 256]
