# The features of a forecast. Each of the four families is a switch.
futures:
  _target_: outfold.forecast.futures.step.FuturesFeatures
  window: 10  # the rows that Seq2Seq's encoder reads, and the lags that other models get
  history: 80  # the rows that ARIMA reads
  settlement: true  # price moves, spreads, margins and fees
  market: true  # volume and open interest, of the contract and its product
  customers: true  # the same by customer group
  contract: true  # age, expiry, and what earlier contracts did at the same stage
