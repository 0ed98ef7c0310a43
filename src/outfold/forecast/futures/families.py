"""The settlement, market, customer and contract features, and those known in advance."""

import numpy as np
import pandas as pd

from outfold.forecast.futures.context import Context, Measure, Named

_QUIET = 1e-4  # keeps ratios of price moves finite while a price stands still
_SEASONS_BACK = 3


def settlement(context: Context) -> Named:
    panel = context.panel
    if name := context.columns.price:
        price = np.arcsinh(100 * panel.filled(name))  # the log, but defined for a price below 0 too
        for rows in 1, 5, 20:
            yield f"{name} change over {rows}", panel.change(price, rows)
        move = np.abs(panel.change(price, 1))
        usual = panel.mean(move, 20)
        yield f"{name} volatility", usual
        for rows in 1, 5, 60:
            yield f"{name} moves over {rows} vs usual", panel.mean(move, rows) / (usual + _QUIET)
        if context.has_siblings:
            yield f"{name} spread to main", price - price[context.main]
        if context.chain:
            yield f"{name} spread to previous", price - context.chain.previous(price)
    for name in context.columns.rules:
        rule = panel.filled(name)
        yield name, rule
        for rows in 1, 3, 10:
            yield f"{name} change over {rows}", _relative(rule, panel.lag(rule, rows))


def market(context: Context) -> Named:
    panel = context.panel
    for name, measure in context.measures.items():
        yield f"{name} level", measure.level
        yield f"{name} is blank", np.isnan(panel.observed(name))
        yield f"{name} noise", panel.mean(np.abs(panel.change(measure.log, 1)), 10)
        for rows in 5, 20, 60:
            yield f"{name} mean of {rows}", panel.mean(measure.log, rows) - measure.level
        if not context.chain and context.calendar.season > 1:
            yield f"{name} in earlier seasons", _earlier_seasons(context, measure)
        if context.has_siblings:
            yield from ((f"{name} {what}", values) for what, values in _within_product(context, measure))
        if measure is not context.size:
            turnover = measure.level - context.size.level
            yield f"{name} turnover", turnover
            yield f"{name} turnover vs usual", turnover - panel.mean(turnover, 20)
            yield f"{name} turnover vs main", turnover - turnover[context.main]
            for rows in 1, 5:
                opened = (
                    panel.change(context.size.amount, rows) / rows / (panel.mean(measure.amount, rows) + 1)
                )
                yield f"{name} that stayed open over {rows}", np.arcsinh(opened)


def customers(context: Context) -> Named:
    panel = context.panel
    for name in context.columns.customers:
        amount = panel.amount(name)
        own, product = np.log1p(amount), np.log1p(panel.total(amount))
        yield f"{name} vs {context.columns.size}", own - context.size.log
        yield f"{name} change over 1", panel.change(own, 1)
        yield f"{name} vs mean of 10", own - panel.mean(own, 10)
        yield f"{name} of product vs mean of 10", product - panel.mean(product, 10)


def contract(context: Context) -> Named:
    panel, chain, days = context.panel, context.chain, context.calendar.days_between
    yield "age", panel.age
    if context.has_siblings:
        yield "is main", context.main == panel.rows
    if not chain:
        return
    left = days(panel.times, chain.expiry)
    yield "days to expiry", left
    yield "days to expiry at", days(context.next_times, chain.expiry[:, None])
    yield "stage of life", panel.age / (panel.age + np.maximum(left, 0) + 1)
    yield "place in chain", chain.rank
    yield "front's days to expiry", left[chain.front]
    yield "expires after main by", left - left[context.main]
    if chain.expiry.dtype.kind == "M":
        # Position limits and notice days, and so rolls, go by the start of the delivery month.
        month = chain.expiry.astype("M8[M]")
        to_month = days(panel.times, month)
        yield "delivery month", month.astype(np.int64) % 12
        yield "days to delivery month at", days(context.next_times, month[:, None])
        yield "main's days to delivery month", to_month[context.main]
        yield (
            "largest nearer's days to delivery month",
            chain.of_largest_nearer(to_month, context.size.amount),
        )


def known_in_advance(context: Context) -> Named:
    """The calendar, and the columns whose future values the user has."""
    panel, later = context.panel, context.next_times
    yield "at", np.broadcast_to(np.arange(1, context.horizon + 1), later.shape)
    for name in context.columns.known:
        now = panel.filled(name)
        ahead = panel.ahead(now, context.horizon)
        yield f"{name} at", ahead
        yield f"{name} change at", _relative(ahead, now[:, None])
    if later.dtype.kind != "M":
        return
    day, month = later.astype("M8[D]"), later.astype("M8[M]")
    yield "day of year", pd.DatetimeIndex(panel.times).dayofyear.to_numpy()
    yield "days since last row", panel.change(panel.times, 1) / np.timedelta64(1, "D")
    yield "days from origin at", (later - panel.times[:, None]) / np.timedelta64(1, "D")
    yield "weekday at", (day.astype(np.int64) + 3) % 7
    yield "day of month at", context.calendar.days_between(month, day)
    yield "days to month end", context.calendar.days_between(panel.times, panel.times.astype("M8[M]") + 1)
    if context.calendar.unit == "seconds":
        yield "hour at", (later - day) / np.timedelta64(1, "h")


def _within_product(context: Context, measure: Measure) -> Named:
    panel = context.panel
    product = np.log1p(panel.total(measure.amount))
    share = measure.log - product
    yield "share", share
    yield "share vs mean of 5", share - panel.mean(share, 5)
    yield "of product change over 1", panel.change(product, 1)
    yield "of main", measure.level[context.main] - measure.level
    for rows in 5, 20, 60, 250:
        yield f"of product vs mean of {rows}", product - panel.mean(product, rows)
    for rows in 1, 5:
        yield f"share change over {rows}", panel.change(share, rows)
    if chain := context.chain:
        yield "of previous", chain.previous(measure.level) - measure.level
        yield "of nearer", np.log1p(chain.nearer_total(measure.amount)) - measure.level
        for rows in 1, 5:
            flow = chain.nearer_total(panel.change(measure.amount, rows) / rows) / np.exp(measure.level)
            yield f"of nearer change over {rows}", np.arcsinh(10 * flow)
        farther = np.maximum(
            panel.total(measure.amount) - chain.nearer_total(measure.amount) - measure.amount, 0
        )
        if measure is context.size:
            yield "of farther", np.log1p(farther) - measure.level
            for rows in 1, 5:
                flow = panel.change(farther, rows) / rows / np.exp(measure.level)
                yield f"of farther change over {rows}", np.arcsinh(10 * flow)


def _earlier_seasons(context: Context, measure: Measure) -> np.ndarray:
    """For each step, the mean of the latest rows at the same point of the week, day or year."""
    season = context.calendar.season
    steps = [
        np.mean(
            [context.panel.lag(measure.log, -step % season + back * season) for back in range(_SEASONS_BACK)],
            0,
        )
        for step in range(1, context.horizon + 1)
    ]
    return np.column_stack(steps) - measure.level[:, None]


def _relative(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """A change as a share of the two values' mean size, so that one from 0 is finite."""
    return 2 * (new - old) / np.maximum(np.abs(new) + np.abs(old), np.finfo(np.float32).tiny)
