"""The settlement, market, customer and contract features."""

import numpy as np

from outfold.forecast.features import Measure, NamedValues, earlier_seasons, recent_behaviour, relative_change
from outfold.forecast.futures.context import Context

_QUIET = 1e-4  # keeps ratios of price moves finite while a price stands still


def settlement(context: Context) -> NamedValues:
    """Price moves and spreads, and the margin and fee with their changes."""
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
            yield f"{name} change over {rows}", relative_change(rule, panel.lag(rule, rows))


def market(context: Context) -> NamedValues:
    """Each measure's level, noise and turnover, and its place within the product."""
    panel = context.panel
    for name, measure in context.measures.items():
        yield from recent_behaviour(panel, name, measure)
        if not context.chain and context.calendar.season > 1:
            yield f"{name} in earlier seasons", earlier_seasons(context, measure)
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


def customers(context: Context) -> NamedValues:
    """Each customer group's share and changes, for the contract and its product."""
    panel = context.panel
    for name in context.columns.customers:
        amount = panel.amount(name)
        own, product = np.log1p(amount), np.log1p(panel.total(amount))
        yield f"{name} vs {context.columns.size}", own - context.size.log
        yield f"{name} change over 1", panel.change(own, 1)
        yield f"{name} vs mean of 10", own - panel.mean(own, 10)
        yield f"{name} of product vs mean of 10", product - panel.mean(product, 10)


def contract(context: Context) -> NamedValues:
    """Where the contract stands in its life, and among the others of its product."""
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


def _within_product(context: Context, measure: Measure) -> NamedValues:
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
