# A simulated panel of daily prices, with listings and delistings, made on the spot. It needs a label.
defaults:
  - file
  - _self_

_target_: outfold.datasets.stocks.simulate_stocks
stocks: 100
days: 1500
sharpe: 3.0  # a year, before costs, of the default book on the column `signal`; 0 is pure noise
turnover: 0.2  # the share of the stocks that list late, and the share that are delisted
seed: 0

time: date
series: ticker
price: close
horizon: 5
