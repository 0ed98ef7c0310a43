"""Simulated tables for the dependence study: traps, in which shuffled folds flatter, and fair ones.

Each maker draws its size, columns, task and spelling at random, and gives the table and its roles.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

Made = tuple[pd.DataFrame, dict]
Rng = np.random.Generator


def with_target(frame: pd.DataFrame, level: np.ndarray, rng: Rng) -> pd.DataFrame:
    """`y` is the level itself, or two or more classes cut from it."""
    cuts = [None, [0.5], [0.5], [0.85], [0.3, 0.6], [0.2, 0.4, 0.6, 0.8]][rng.integers(6)]
    if cuts is None:
        return frame.assign(y=level)
    return frame.assign(y=np.array(list("abcde"))[np.searchsorted(np.quantile(level, cuts), level)])


def size(rng: Rng, low: int, high: int) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def columns(rng: Rng, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Independent rows of mixed columns, and a noisy level that depends on them."""
    count = size(rng, 5, 40)
    values = rng.normal(size=(rows, count)) + rng.uniform(0, 1) * rng.normal(size=(rows, 1))
    level = rng.uniform(0.2, 1.5) * (values[:, 0] + np.tanh(values[:, 1] * values[:, 2])) + rng.normal(
        size=rows
    )
    frame = pd.DataFrame(values).add_prefix("x")
    frame["x3"], frame["x4"] = np.exp(frame["x3"]), (10 * frame["x4"]).round().mask(rng.random(rows) < 0.1)
    kind = rng.integers(size(rng, 2, 30), size=rows)
    return frame.assign(kind=[f"k{each}" for each in kind]), level + rng.normal(0, 0.4, 30)[kind]


def spelt(day: np.ndarray, rng: Rng) -> np.ndarray:
    """Days as dates, as 20240131, as seconds since 1970, or as a count."""
    dates = pd.bdate_range("1990-01-01", periods=day.max() + 1)[day]
    as_digits, seconds = dates.year * 10_000 + dates.month * 100 + dates.day, dates.as_unit("s").asi8
    return np.asarray([dates, as_digits, seconds, day + 1][rng.integers(4)])


def perhaps_shuffled(frame: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    return frame.iloc[rng.permutation(len(frame))] if rng.random() < 0.5 else frame


def overlapping(rng: Rng, days: int, series: int, horizon: int, common: float) -> pd.DataFrame:
    """Slow features, and labels that sum the next `horizon` returns, which nothing foretells."""
    slow = lfilter(
        [1], [1, -rng.uniform(0.93, 0.995)], rng.normal(size=(days, series, size(rng, 2, 8))), axis=0
    )
    values = np.dstack([slow, rng.normal(size=(days, series, rng.integers(12)))])
    returns = rng.normal(size=(days + horizon, series)) + rng.normal(0, common, (days + horizon, 1))
    ahead = sum(returns[step : step + days] for step in range(1, horizon + 1))
    return with_target(pd.DataFrame(values.reshape(days * series, -1)).add_prefix("x"), ahead.ravel(), rng)


def panel(rng: Rng) -> Made:
    days, series = size(rng, 200, 900), size(rng, 8, 60)
    frame = overlapping(rng, days, series, size(rng, 3, 20), rng.choice([0, 0.3, 0.7]))
    frame["day"] = spelt(np.repeat(np.arange(days), series), rng)
    frame["name"] = np.tile([f"s{at}" for at in range(series)], days)
    frame = frame.sort_values(["name", "day"]) if rng.random() < 0.5 else frame
    roles = [{}, {"slice": "day", "ignore": ["name"]}, {"series": "name"}, {"ignore": ["day", "name"]}]
    return perhaps_shuffled(frame, rng), roles[rng.integers(4)]


def panel_by_group(rng: Rng) -> Made:
    days, series = size(rng, 200, 900), size(rng, 15, 60)
    frame = overlapping(rng, days, series, size(rng, 1, 20), rng.uniform(0.4, 1))
    day, name = np.divmod(np.arange(len(frame)), series)
    frame = frame.assign(day=pd.bdate_range("2015-01-01", periods=days)[day], name=name)
    return perhaps_shuffled(frame, rng), {"group": "name"}


def bars(rng: Rng) -> Made:
    return overlapping(rng, size(rng, 800, 20_000), 1, size(rng, 4, 40), 0), {}


def dated_bars(rng: Rng) -> Made:
    frame, _ = bars(rng)
    frame = perhaps_shuffled(frame.assign(when=spelt(np.arange(len(frame)), rng)), rng)
    return frame, {"id": "when"} if rng.random() < 0.25 else {}


def shared_rate(rng: Rng) -> Made:
    days, each = size(rng, 40, 400), size(rng, 10, 60)
    day, count = np.repeat(np.arange(days), each), size(rng, 4, 16)
    values = rng.normal(size=(len(day), count)) + rng.uniform(0.7, 1.5) * rng.normal(size=(days, count))[day]
    level = rng.uniform(0.5, 1.5) * rng.normal(size=days)[day] + rng.normal(size=len(day))
    frame = with_target(pd.DataFrame(values).add_prefix("x"), level, rng).assign(day=spelt(day, rng))
    roles = {"group": "desk", "slice": "day"} if rng.random() < 0.5 else {"ignore": ["desk"]}
    return perhaps_shuffled(frame.assign(desk=np.tile(np.arange(each), days)), rng), roles


def wandering_rate(rng: Rng) -> Made:
    frame, level = columns(rng, rows := size(rng, 3000, 30_000))
    day = np.sort(rng.integers(days := size(rng, 250, 1500), size=rows))
    rate = lfilter([1], [1, -rng.uniform(0.7, 0.97)], rng.normal(size=days))
    level = level + rng.uniform(0.5, 1) * level.std() * (rate / rate.std())[day]
    return perhaps_shuffled(with_target(frame, level, rng).assign(day=spelt(day, rng)), rng), {}


def copies(rng: Rng, noise: float = 0.0) -> Made:
    frame = with_target(*columns(rng, size(rng, 600, 20_000)), rng)
    again = frame.sample(frac=rng.uniform(0.08, 1.5), replace=True, random_state=rng)
    again[["x0", "x1", "x2"]] += rng.normal(0, noise, (len(again), 3))
    frame = perhaps_shuffled(pd.concat([frame, again]), rng)
    number = rng.permutation(len(frame))
    return frame.assign(**[{}, {"key": number}, {"key": [f"r{at}" for at in number]}][rng.integers(3)]), {}


def near_copies(rng: Rng) -> Made:
    return copies(rng, noise=rng.uniform(0.001, 0.03))


def visits(rng: Rng) -> Made:
    """Each patient has a profile and a luck. The file has their id, or lists them one after another."""
    patient, count = np.repeat(np.arange(n := size(rng, 60, 800)), rng.integers(3, 25, n)), size(rng, 4, 20)
    values = rng.normal(size=(n, count))[patient] + rng.normal(0, rng.uniform(0.2, 1), (len(patient), count))
    level = rng.normal(size=n)[patient] + rng.normal(0, rng.uniform(0, 1), len(patient))
    frame = with_target(pd.DataFrame(values).add_prefix("x"), level, rng)
    if rng.random() < 0.5:
        return frame, {}
    return perhaps_shuffled(
        frame.assign(who=patient if rng.random() < 0.5 else patient.astype(str) + "p"), rng
    ), {}


def independent(rng: Rng) -> Made:
    return with_target(*columns(rng, size(rng, 200, 60_000)), rng), {}


def sorted_by_anything(rng: Rng) -> Made:
    keys = rng.permutation(["y", "x0", "x1", "x4", "kind"])[: rng.integers(1, 4)].tolist()
    frame = independent(rng)[0].sort_values(keys, ascending=bool(rng.integers(2)))
    return frame.assign(row=range(len(frame))) if "y" not in keys and rng.random() < 0.3 else frame, {}


def birthdays(rng: Rng) -> Made:
    """A date that is a smooth cause, or has one step."""
    frame, level = columns(rng, rows := size(rng, 500, 60_000))
    age = rng.uniform(-2, 2, rows) if rng.random() < 0.5 else rng.normal(size=rows).clip(-3, 3)
    effect = [age, age**2, np.sin(2 * age), age > 0.5][rng.integers(4)]
    frame = with_target(frame, level + rng.uniform(0.5, 2) * effect, rng)
    frame["born"] = spelt(((age + 3) * size(rng, 50, 2000)).astype(int), rng)
    return frame.sort_values("born") if rng.random() < 0.5 else frame, {}


def idle_dates(rng: Rng) -> Made:
    frame, _ = independent(rng)
    day = np.sort(rng.integers(size(rng, 10, 2000), size=len(frame)))
    return perhaps_shuffled(frame.assign(day=spelt(day, rng), row=range(len(frame))), rng), {}


def shops(rng: Rng) -> Made:
    """A strong category with attributes of its own, which new rows will share."""
    frame, level = columns(rng, rows := size(rng, 2000, 60_000))
    shop = rng.integers(count := rows // size(rng, 8, 100), size=rows)
    frame = with_target(frame, level + rng.normal(0, 1.5, count)[shop], rng)
    frame["shop"] = shop if rng.random() < 0.5 else shop.astype(str) + "s"
    frame[["area", "rent"]] = rng.normal(size=(count, 2))[shop]
    return frame.sort_values("shop") if rng.random() < 0.5 else frame, {}


def coarse(rng: Rng) -> Made:
    """Few values in few columns, so that many rows coincide."""
    values = rng.integers(size(rng, 2, 8), size=(size(rng, 500, 30_000), size(rng, 2, 9)))
    level = (
        values[:, 0] * values[:, 1]
        + values.sum(axis=1)
        + rng.choice([0.01, 2]) * rng.normal(size=len(values))
    )
    return with_target(pd.DataFrame(values).add_prefix("x"), level, rng), {}


def rough_causes(rng: Rng) -> Made:
    frame, level = columns(rng, rows := size(rng, 2000, 60_000))
    hour, age = rng.integers(168, size=rows), rng.integers(18, 90, rows)
    level = level + np.sin(hour * 2 * np.pi / 24) + (age > 65) - (age < 25)
    return with_target(frame, level, rng).assign(hour=hour, age=age), {}


def declared_groups(rng: Rng) -> Made:
    patient = np.repeat(np.arange(n := size(rng, 60, 2000)), rng.integers(2, 25, n))
    frame, level = columns(rng, len(patient))
    frame[["x1", "x2"]] += rng.normal(size=(n, 2))[patient]
    frame = with_target(frame, level + rng.normal(size=n)[patient], rng).assign(who=patient)
    frame["seen"] = spelt(rng.integers(1000, size=n)[patient] + rng.integers(10, size=len(patient)), rng)
    return perhaps_shuffled(frame, rng), {"group": "who"}


TRAPS: list[Callable[[Rng], Made]] = [
    panel, panel_by_group, bars, dated_bars, shared_rate, wandering_rate, copies, near_copies, visits,
]  # fmt: skip
FAIR: list[Callable[[Rng], Made]] = [
    independent, sorted_by_anything, birthdays, idle_dates, shops, coarse, rough_causes, declared_groups,
]  # fmt: skip
