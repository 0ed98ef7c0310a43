import numpy as np
import pandas as pd
import pytest

from outfold.data.roles import Roles
from outfold.data.table import Column, Features, Table
from outfold.errors import UserError
from outfold.features.history.evaluation import Evaluator
from outfold.features.history.expressions import column, parse

NAMES = {"x": column("x"), "unit price": column("y")}


@pytest.fixture(scope="module")
def frame():
    """Unsorted, with missing rows, blanks and ties."""
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([range(300), list("abcde")], names=["day", "shop"]).to_frame(
        index=False
    )
    frame = keys.assign(x=rng.normal(5, 1, len(keys)).round(1), y=rng.normal(size=len(keys)))
    frame.loc[rng.random(len(frame)) < 0.1, "x"] = np.nan
    return frame.astype({"x": np.float32, "y": np.float32}).sample(frac=0.9, random_state=0)


def evaluated(text, frame, rows=None, series="shop"):
    features = Features(frame[["x", "y"]].to_numpy(), (Column("x", "x"), Column("y", "y")))
    table = Table(features, frame[["day", "shop"]], Roles((), time="day", series=series))
    (values,) = Evaluator(table).values([parse(text, NAMES)], np.arange(len(frame)) if rows is None else rows)
    return values


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("lag(x, 3)", lambda x: x.shift(3)),
        ("change(x, 2)", lambda x: x.diff(2)),
        ("returns(x, 1)", lambda x: x / x.shift() - 1),
        ("sum(x, 7)", lambda x: x.rolling(7, 1).sum()),
        ("mean(x, 128)", lambda x: x.rolling(128, 1).mean()),
        ("mean(x, 1000)", lambda x: x.expanding().mean()),
        ("std(x, 6)", lambda x: x.rolling(6, 2).std()),
        ("min(x, 5)", lambda x: x.rolling(5, 1).min()),
        ("max(x, 1)", lambda x: x),
        ("zscore(x, 20)", lambda x: (x - x.rolling(20, 1).mean()) / x.rolling(20, 2).std()),
        ("rank(x)", lambda x: (x.rank(axis=1) - 0.5).div(x.count(axis=1), axis=0) - 0.5),
        ("demean(x)", lambda x: x.sub(x.mean(axis=1), axis=0)),
        ("clip(-log(x) ** 2, -3, sqrt(abs(x)))", lambda x: (-(np.log(x) ** 2)).clip(-3)),
        ("x > 5", lambda x: (x > 5).where(x.notna()).astype(float)),
        ("1 / (x - x)", lambda x: x * np.nan),
    ],
)
def test_expressions_equal_pandas(frame, text, reference):
    wide = reference(frame.pivot(index="day", columns="shop", values="x").astype(float))
    expected = wide.unstack().reindex(zip(frame["shop"], frame["day"], strict=True))
    np.testing.assert_allclose(evaluated(text, frame), expected, rtol=1e-4, atol=1e-5)


def test_rows_that_share_a_time_count_as_their_mean(frame):
    expected = frame["day"].map(frame.groupby("day")["y"].mean().shift())
    np.testing.assert_allclose(evaluated("lag('unit price', 1)", frame, series=None), expected, atol=1e-6)


@pytest.mark.parametrize("series", ["shop", None])
def test_the_lookback_is_all_that_a_row_needs_and_no_more(frame, series):
    text = "lag(mean(market(x) * std(x, 4), 10), 2) - std(x, 4)"
    lookback, whole = parse(text, NAMES).lookback, evaluated(text, frame, series=series)

    def from_the_last(times):
        part = frame[frame["day"] >= 299 - times]
        return evaluated(text, part, np.flatnonzero(part["day"] == 299), series)

    assert lookback == 2 + 9 + 3
    np.testing.assert_array_equal(from_the_last(lookback), whole[frame["day"] == 299])
    assert not np.allclose(from_the_last(lookback - 1), whole[frame["day"] == 299])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lag(x, -1)", "can only look back"),
        ("mean(x, 0)", "can only look back"),
        ("mean(x, 2.5)", "whole number"),
        ("mean(x)", "takes 2 arguments"),
        ("meen(x, 2)", "'mean'"),
        ("z + 1", "no column of numbers 'z'"),
        ("x.real", "not allowed"),
        ("x +", "cannot be read"),
    ],
)
def test_bad_expressions_are_refused(text, message):
    with pytest.raises(UserError, match=message):
        parse(text, NAMES)
