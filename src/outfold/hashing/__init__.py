"""Hashes of objects and of the code behind them, which key the cache."""
