"""`train from=RUN`, and the cache's keys for a table that grows."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outfold
from outfold import UserError
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.data.schema import Repairs
from outfold.datasets.stocks import simulate_stocks
from outfold.engine.excerpt import Excerpt

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROLES = {"time": "date", "series": "stock", "slice": "date"}
DATES = pd.bdate_range("2024-01-01", periods=103)


@pytest.fixture(scope="module")
def panel(make_table):
    """Sorted by stock, so it grows within. The last days bring a stock and words that sort first."""
    index = pd.MultiIndex.from_product([list("abcde"), DATES], names=["stock", "date"])
    frame = make_table(len(index), "regression").set_index(index).reset_index()
    late, rng = frame["date"] > DATES[99], np.random.default_rng(0)
    frame["shop"] = [f"shop {each}" for each in rng.integers(150, size=len(frame))]
    frame.loc[late & (frame["stock"] == "c"), ["colour", "shop"]] = "amber", "a new shop"
    frame.loc[rng.random(len(frame)) < 0.05, "y"] = np.nan
    return frame[late | (frame["stock"] != "a")].reset_index(drop=True)


def short(panel):
    return panel[panel["date"] <= DATES[99]]


def test_more_days_cost_the_last_fold_and_the_refit_and_change_nothing(train, panel):
    first = train(short(panel), "splitter.folds=3", "model.lightgbm.rounds=15", **ROLES)
    reused = outfold.train(panel, from_run=first)
    fresh = outfold.train(panel, ["cache.dir=empty"], from_run=first)
    assert (reused.metrics["fits_reused"], reused.metrics["fits_trained"]) == (2, 2)
    assert fresh.metrics["fits_reused"] == 0
    pd.testing.assert_frame_equal(reused.oof, fresh.oof, check_exact=True)
    starts = [
        list(table["date"].iloc[run.oof["row"]].groupby(run.oof["fold"].to_numpy()).min())
        for run, table in ((first, short(panel)), (reused, panel))
    ]
    assert starts[0] == starts[1]

    # The reused fold models must read the longer table's categories as they read the shorter's.
    before, after = (
        run.fold_models[0]
        .members[0]
        .pipeline.transform(
            run.predictor.task.visible(run.predictor.schema.encode(short(panel), Repairs.none()))
        )
        for run in (first, reused)
    )
    assert np.array_equal(before.values, after.values, equal_nan=True)

    assert outfold.train(panel, from_run=reused).metrics["fits_trained"] == 0
    comparison = outfold.compare([first, reused]).comparison
    assert comparison.rows == len(first.oof)
    assert comparison.standings[0].value == pytest.approx(first.value)


def test_history_features_and_labels_from_prices_are_reused_too(train):
    prices = simulate_stocks(stocks=8, days=400)
    days = prices["date"].drop_duplicates().sort_values()
    words = "experiment=stocks", "dataset=file", "model=linear", "splitter.folds=2", "refit=false"
    roles = {"target": None, "time": "date", "series": "ticker", "price": "close", "horizon": 2}
    first = train(prices[prices["date"] <= days.iloc[-9]], *words, **roles)
    reused, fresh = (
        outfold.train(prices, [f"cache.dir={to}"], from_run=first) for to in ("outputs/cache", "empty")
    )
    assert (reused.metrics["fits_reused"], fresh.metrics["fits_reused"]) == (1, 0)
    pd.testing.assert_frame_equal(reused.oof, fresh.oof, check_exact=True)


def keys_of(table, *overrides):
    """Of the folds that start on the 41st, 61st and 81st days."""
    cuts = ",".join(str(DATES[at].date()) for at in (40, 60, 80))
    roles = [f"dataset.{role}={name}" for role, name in (ROLES | {"target": "y", "horizon": 2}).items()]
    config = compose("train", ["dataset=file", *roles, f"splitter.cuts=[{cuts}]", *overrides]).config
    experiment = build_experiment(config, load_dataset(config, table))
    dataset = experiment.dataset
    return np.array([Excerpt.for_fold(dataset, fold).key(dataset, fold) for fold in experiment.folds])


def test_a_key_changes_with_whatever_a_fold_could_read(panel):
    panel = panel.assign(w=1.0)
    before = keys_of(panel, "dataset.weight=w")
    unlabelled, day = panel["y"].isna(), panel["date"]
    for rows, column, value, changed in [
        (day == DATES[0], "a", 9.0, [True, True, True]),
        (day == DATES[39], "a", 9.0, [True, True, True]),  # in the first fold's gap
        (unlabelled & day.between(DATES[60], DATES[79]), "b", 9.0, [False, True, True]),
        (day == DATES[59], "y", 9.0, [True, True, True]),
        (day == DATES[60], "w", 2.0, [False, True, True]),
        (day == DATES[70], "colour", "azure", [False, True, True]),
        (day == DATES[85], "shop", "shop 7", [False, False, True]),
    ]:
        edited = panel.assign(**{column: panel[column].mask(rows, value)})
        assert list(keys_of(edited, "dataset.weight=w") != before) == changed, column
    assert (keys_of(panel, "dataset.weight=w", "weights=none") != before).all()


def test_overrides_apply_to_the_runs_config(train, make_table):
    make_table(60).rename(columns={"y": "${y}"}).to_csv("my.csv", index=False)
    run = train("my.csv", "model=linear", "features=raw", "splitter.folds=2", "name=one", target="${y}")

    def config(*overrides):
        return compose("train", [f"from={run.folder}", *overrides]).config

    assert config() == run.config | {"name": None}
    assert config("seeds=[3]", "splitter.seed=4")["splitter"] == run.config["splitter"] | {"seed": 4}
    changed = config("model=[mlp,xgboost]", "model.mlp.layers=3")
    assert (list(changed["model"]), changed["model"]["mlp"]["layers"]) == (["mlp", "xgboost"], 3)
    assert changed["features"] == run.config["features"]
    tails = config("experiment=tails")
    assert tails["decision"] == compose("train", ["experiment=tails"]).config["decision"]
    assert tails["dataset"] == run.config["dataset"]
    with pytest.raises(UserError, match="'seeds'"):
        config("seed=1")

    saved = run.folder / "config.yaml"
    saved.write_text(saved.read_text().replace("outfold.models.linear.Linear", "their.Model"))
    with pytest.raises(UserError, match=r"trust=\[their.Model\]"):
        config()
    assert config("trust=[their.Model]")["model"]["linear"]["_target_"] == "their.Model"


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_run_is_repeated_with_its_cuts(version):
    shutil.unpack_archive(FIXTURES / f"format_{version}" / "refit.zip")
    old, table = outfold.load("run"), pd.read_parquet("table.parquet")
    new = outfold.train(None, ["model=linear", "dataset.holdout=null"], from_run="run")
    starts = [list(table["date"].iloc[run.oof.groupby("fold")["row"].min()]) for run in (old, new)]
    assert starts[0] == starts[1]
    assert outfold.compare([old, new]).comparison.rows == len(old.oof) < len(new.oof)


def test_cuts_must_lie_within_the_table(panel):
    for cuts in ("[2023-01-02]", "[2024-03-01,2024-02-01]", "[soon]", "[]"):
        with pytest.raises(UserError, match="must be rising times of 'date'"):
            keys_of(panel, f"splitter.cuts={cuts}")
