# outfold backtest run=outputs/runs/NAME                                       (on its out-of-fold scores)
# outfold backtest run=outputs/runs/NAME input=prices.csv since=2024-01-01     (on later rows)
# outfold backtest run=outputs/runs/NAME cost_bps=10 portfolio=long_only neutralize=[sector,beta]

run: null  # trained with dataset.time and dataset.price
input: null  # later rows for the saved model; without it, the out-of-fold scores
since: null  # the first time to trade on; earlier rows of the input are only history
output: null  # a folder; by default backtest in the run's

cost_bps: 5  # for each unit of position that is bought or sold, in hundredths of a per cent
share: 0.1  # of the series, on each side of the book; one series takes the sign of its signal
hold: auto  # the position is the mean of this many books; auto is dataset.horizon
lag: auto  # a score made at time t is traded at t + lag; auto is label.lag, or 1 without a label
portfolio: long_short  # long_only
neutralize: []  # columns to regress the score on within each time; the residual is traded

trust: []  # classes of your own that the run may import
