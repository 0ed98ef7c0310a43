# A simulated market, made on the spot.
defaults:
  - file
  - _self_

_target_: outfold.datasets.market.simulate_market
rows: 40000
features: 130
signal: 1.0
seed: 0

target: action
group: ts_id
slice: ts_id
weight: weight
ignore: [date, resp]
