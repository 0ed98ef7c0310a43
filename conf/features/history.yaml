# Each series' past, and each time's cross-section. Windows count the table's distinct times.
history:
  _target_: outfold.features.history.step.History
  expressions: {}  # your own, as in {stretch: "zscore(close, 50)"}

  # With a dataset.price, these columns are found by their usual names, and give way to the features below.
  bars:
    open: [open, openprice, o, 开盘价, 今开盘]
    high: [high, highprice, h, 最高价]
    low: [low, lowprice, l, 最低价]
    close: [close, closeprice, c, 收盘价, 今收盘]
    volume: [volume, vol, v, 成交量]
    adjusted: [adjclose, adjustedclose]
    vwap: [vwap]
  terms:  # for expressions to use; they are no features themselves
    move: log(price / lag(price, 1))
    span: log(high / low)
    traded: log(volume)
    surge: traded - mean(traded, 60)
    overnight: move - log(close / open)
    # News shows as a wide range, heavy trading and a jump at the open, in one series and not the others.
    jump: log(1 + abs(demean(overnight)) / mean(span, 60))
    news: clip(demean(log(span) - mean(log(span), 60)) + demean(surge) + 2 * jump - 1.2, 0, 3)
    report: lag(news, 25) * (lag(news, 25) >= max(news, 51))  # 25 times ago, if it was the largest around then
    report_week: mean(sum(report, 5), 3)
  # Each is made where the table has its columns; those with demean, rank or market need a dataset.series.
  # null drops one. They were chosen out of fold on daily S&P 500 prices from 2013 to June 2016.
  prices:
    return_1: move
    return_5: log(price / lag(price, 5))
    return_20: log(price / lag(price, 20))
    return_60: log(price / lag(price, 60))
    return_250: log(price / lag(price, 250))
    gap: overnight
    close_in_range: log(close / low) / span
    below_high_20: log(price / max(price, 20))
    below_high_250: log(price / max(price, 250))
    above_low_60: log(price / min(price, 60))
    volatility_20: log(std(move, 20))
    size_60: log(mean(abs(move), 60))
    range_5: log(mean(span, 5))
    volume_surge: surge
    volume_trend: mean(traded, 5) - mean(traded, 60)

    relative_return_1: demean(return_1)
    relative_return_5: demean(return_5)
    relative_return_20: demean(return_20)
    rank_return_250: rank(return_250)
    relative_below_high_60: demean(log(price / max(price, 60)))
    relative_volatility_20: demean(volatility_20)
    relative_size_60: demean(size_60)
    relative_size_250: demean(log(mean(abs(move), 250)))
    relative_range_10: demean(mean(log(span), 10))
    relative_range_40: demean(mean(log(span), 40))
    relative_range_120: demean(log(mean(span, 120)))
    relative_gap_120: demean(log(mean(abs(gap), 120)))
    relative_liquidity: demean(mean(traded + log(price), 20))
    relative_weekly_size: demean(log(mean(sqrt(abs(return_5)), 250)))
    news_5: max(news, 5)
    news_45: max(news, 45)
    # Reports come back every 63 trading days. These look at the coming week, so many quarters ago.
    report_quarter_ago: lag(report_week, 31)
    report_year_ago: lag(report_week, 220)
    report_due: report_quarter_ago + lag(report_week, 94) + lag(report_week, 157) + 2 * report_year_ago

# Each of these is tried on each other column x, and kept where it helps on later training rows.
changes:
  _target_: outfold.features.history.changes.Changes
  most: 12
  least_gain: 40  # a χ² with 15 degrees of freedom
  candidates:
    change 1: change(x, 1)
    change 5: change(x, 5)
    lag 1: lag(x, 1)
    lag 2: lag(x, 2)
    mean 5: lag(mean(x, 5), 1)
    mean 20: lag(mean(x, 20), 1)
    std 20: lag(std(x, 20), 1)
    vs mean 5: x - lag(mean(x, 5), 1)
    vs mean 20: x - lag(mean(x, 20), 1)
    vs max 20: x - lag(max(x, 20), 1)
    vs min 20: x - lag(min(x, 20), 1)
    rank in time: rank(x)
    vs time: demean(x)
    change vs time: demean(change(x, 1))
