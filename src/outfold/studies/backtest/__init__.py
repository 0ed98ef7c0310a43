"""`outfold backtest`: what trading a run's scores would have earned after costs."""
