# A simulated futures exchange, made on the spot.
defaults:
  - file
  - _self_

_target_: outfold.datasets.exchange.simulate_exchange
years: 4
double_peaks: 0.4
seed: 0

target: [volume, open_interest]
time: date
series: contract
product: product
expiry: expiry
