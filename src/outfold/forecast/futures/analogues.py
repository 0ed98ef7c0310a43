"""What the product's earlier contracts did next, when they were at the same stage of life."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outfold.forecast.features import NamedValues
from outfold.forecast.futures.context import Context

_REACH_DAYS, _HALF_LIFE_DAYS = 1110, 730  # between two expiries
_NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True)
class _Similarity:
    """Which rows of earlier contracts count as analogues, and how much."""

    name: str
    slack: int  # how many days apart two stages may be
    width: float  # how far apart two log shares of the product may be
    same_month: float  # the weight of the same delivery month in an earlier year
    by_trend: bool  # whether contracts that were growing or shrinking alike count more


_BROAD, _CLOSE = _Similarity("by expiry", 3, 1.5, 1, False), _Similarity("by month", 7, 0.7, 4, True)


def analogues(context: Context) -> NamedValues:
    """The analogues' mean next changes, how the contract differs from them, and the roll that they imply."""
    if not context.chain or (expiry := context.chain.expiry).dtype.kind != "M":
        return
    panel, size, steps = context.panel, context.size, context.horizon
    product = panel.total(size.amount) + 1
    share = size.log - np.log(product)
    paths = {
        name: panel.lead(np.log1p(np.maximum(panel.observed(name), 0)), steps) - measure.level[:, None]
        for name, measure in context.measures.items()
    }
    flow = (panel.lead(size.amount, steps) - size.amount[:, None]) / product[:, None]
    states = {
        "share": share,
        "trend over 1": panel.change(size.log, 1),
        "trend over 3": panel.change(size.log, 3),
    }
    for name, measure in context.measures.items():
        if measure is not size:
            states[f"{name} turnover"] = measure.level - size.level
            states[f"{name} mean of 20"] = panel.mean(measure.log, 20) - measure.level
    facts = np.column_stack([*paths.values(), flow, *states.values()]).astype(np.float32)
    # An earlier contract may still be trading: each fact counts only from the time that it happened.
    happens = np.nan_to_num(panel.lead(panel.time, steps), nan=_NEVER)
    known_at = np.column_stack([happens] * (len(paths) + 1) + [panel.time] * len(states))
    known_at = np.where(np.isnan(facts), _NEVER, known_at).astype(np.int32)

    for similarity, end in (_BROAD, expiry), (_CLOSE, expiry.astype("M8[M]")):
        stage = context.calendar.days_between(panel.times, end)
        means = _weighted_means(
            np.nan_to_num(facts), known_at, panel.time, _matches(context, stage, share, similarity)
        )
        *path_means, flow_mean, state_means = np.split(means, steps * np.arange(1, len(paths) + 2), axis=1)
        expected = dict(zip(paths, path_means, strict=True))
        for name, path in expected.items():
            yield f"analogues {similarity.name}: {name} at", path
        growth = 1 + flow_mean * (product / (size.amount + 1))[:, None]
        yield f"analogues {similarity.name}: flow at", np.log(growth.clip(0.02, 50))
        for (name, own), usual in zip(states.items(), state_means.T, strict=True):
            yield f"analogues {similarity.name}: excess {name}", own - usual
    expected = {name: np.nan_to_num(path) for name, path in expected.items()}
    yield from _pace(context, expected[context.columns.size])
    yield from _rolls(context, expected)


def _pace(context: Context, expected: np.ndarray) -> NamedValues:
    """Whether this contract has lately been running ahead of its analogues, or behind."""
    panel = context.panel
    moved, foreseen = panel.change(context.size.log, 1), panel.lag(expected[:, 0], 1)
    for rows in 5, 10, 20:
        yield f"surprise over {rows}", panel.mean(moved - foreseen, rows)
    pace = panel.mean(moved * foreseen, 5) / (panel.mean(foreseen**2, 5) + 1e-4)
    yield "expected at its own pace at", pace.clip(0, 2)[:, None] * expected


def _rolls(context: Context, expected: dict[str, np.ndarray]) -> NamedValues:
    """What the other contracts' expected paths mean for this one."""
    panel, size, chain = context.panel, context.size.amount, context.chain
    assert chain
    changes = np.expm1(expected[context.columns.size].T) * size
    from_nearer = np.column_stack([np.maximum(-chain.nearer_total(change), 0) for change in changes])
    yield "expected roll from nearer at", np.log1p(from_nearer / (size[:, None] + 1))
    gain = np.maximum(panel.change(size, 3), 0) + 0.02 * size
    catch = gain / (panel.total(gain) + 1)
    yield "share of recent inflows", catch
    leaving = np.column_stack([panel.total(np.maximum(-change, 0)) for change in changes])
    yield "expected inflow at", np.log1p(leaving * (catch / (size + 1))[:, None])
    for name, path in expected.items():
        now = np.exp(context.measures[name].level)
        totals = np.column_stack([panel.total(now * np.exp(step)) for step in path.T])
        yield f"expected {name} of product at", np.log(totals / panel.total(now)[:, None])


Matches = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]  # rows, the rows that are like them, weights


def _matches(context: Context, stage: np.ndarray, share: np.ndarray, similarity: _Similarity) -> Matches:
    """First in the contract that expired before each row's, then in the one before that, and so on."""
    panel = context.panel
    assert context.chain
    expiry = context.chain.expiry.astype("M8[D]")
    day, month = expiry.astype(np.int64), expiry.astype("M8[M]").astype(np.int64) % 12
    # A series whose expiry changes, such as a continuous front month, has several lives.
    born = (panel.age == 0) | (day != panel.lag(day, 1)) | (panel.product != panel.lag(panel.product, 1))
    births, life = np.flatnonzero(born), np.cumsum(born) - 1
    in_order = np.lexsort((day[births], panel.product[births]))
    place, span = np.argsort(in_order)[life], np.ptp(stage) + similarity.slack + 1
    trend = panel.change(context.size.log, 3)
    key, rows = life * span - stage, panel.rows  # the key rises along the rows
    for back in range(1, len(births)):
        rows = rows[place[rows] >= back]
        birth = births[in_order[place[rows] - back]]
        apart = day[rows] - day[birth]
        near = (panel.product[birth] == panel.product[rows]) & (apart <= _REACH_DAYS)
        rows, birth, apart = rows[near], birth[near], apart[near]
        if not len(rows):
            return
        wanted = life[birth] * span - stage[rows]
        match = np.searchsorted(key, wanted, "right") - 1
        found = (match >= birth) & (wanted - key[match] <= similarity.slack)
        # Were the stage not reached by the origin, `match` would depend on whether the table goes on.
        found &= context.calendar.days_between(panel.times[match], panel.times[rows]) > wanted - key[match]
        weight = 0.5 ** (apart / _HALF_LIFE_DAYS) * np.where(
            month[rows] == month[birth], similarity.same_month, 1
        )
        weight /= (1 + ((share[rows] - share[match]) / similarity.width) ** 2) ** 2
        if similarity.by_trend:
            weight /= 1 + ((trend[rows] - trend[match]) / (0.05 + np.abs(trend[rows]) / 2)) ** 2
        yield rows[found], match[found], weight[found].astype(np.float32)


def _weighted_means(
    facts: np.ndarray, known_at: np.ndarray, time: np.ndarray, matches: Matches
) -> np.ndarray:
    """(rows, facts): the mean over each row's analogues, of the facts that were known at its time."""
    sums, weights = np.zeros_like(facts), np.zeros_like(facts)
    for rows, like, weight in matches:
        counted = (known_at[like] <= time[rows, None].astype(np.int32)) * weight[:, None]
        sums[rows] += facts[like] * counted
        weights[rows] += counted
    return sums / np.where(weights > 0, weights, np.nan)
