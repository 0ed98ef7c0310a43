"""With no role to say so, the default folds respect a dependence, and stay shuffled where there is none."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import outfold
from outfold import UserError
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment


def experiment_of(frame, *overrides):
    config = compose("train", ["dataset=file", "dataset.target=y", "model=linear", *overrides]).config
    return build_experiment(config, load_dataset(config, frame))


def found(frame, *overrides):
    return [
        (each.check, each.column) for each in experiment_of(frame, *overrides).dataset.dependence.findings
    ]


def panel(days=300, stocks=12, horizon=10, common=0.0, seed=0):
    """Slow features, and labels that sum the next returns. Nothing foretells them."""
    rng = np.random.default_rng(seed)
    values = lfilter([1], [1, -0.99], rng.normal(size=(days, stocks, 5)), axis=0)
    returns = rng.normal(size=(days + horizon, stocks)) + rng.normal(0, common, (days + horizon, 1))
    ahead = sum(returns[step : step + days] for step in range(1, horizon + 1))
    day, stock = np.divmod(np.arange(days * stocks), stocks)
    frame = pd.DataFrame(values.reshape(-1, 5)).add_prefix("x")
    return frame.assign(day=day, stock=[f"s{at}" for at in stock], y=(ahead.ravel() > 0).astype(int))


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def as_dates(day):
    return pd.Series(pd.bdate_range("2020-01-01", periods=day.max() + 1)[day], day.index)


def sides(fold):
    """Each pair of row sets of which the first informs the second."""
    judged = [
        (fold.evaluated[stop.stopping_rows], np.intersect1d(fold.evaluated[stop.scored], fold.valid))
        for stop in fold.stops
    ]
    return [(fold.train, fold.evaluated), *judged]


SPELLINGS = {
    "count": lambda day: day,
    "date": as_dates,
    "digits": lambda day: as_dates(day).dt.strftime("%Y%m%d").astype(int),
    "epoch": lambda day: 1_600_000_000 + 86_400 * day,
}
ROLES = [
    [],
    ["dataset.slice=when"],
    ["dataset.ignore=[stock]"],
    ["dataset.ignore=[when]"],
    ["dataset.id=when"],
]


@pytest.mark.parametrize("roles", ROLES, ids=str)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_shuffled_panel_walks_forward_with_a_gap_as_long_as_its_labels(spelling, roles):
    frame = shuffled(panel())
    day = frame.pop("day")
    experiment = experiment_of(frame.assign(when=SPELLINGS[spelling](day)), *roles)
    assert any("'when'" in note and "dataset.time=when" in note for note in experiment.notes)
    for fold in experiment.folds:
        assert all(day[later].min() - day[earlier].max() > 10 for earlier, later in sides(fold))


def test_series_that_no_column_names_are_followed_by_their_features():
    frame = shuffled(panel().drop(columns="stock"))
    assert found(frame) == [("time", "day")]
    assert 10 <= experiment_of(frame, "dataset.time=day", "dataset.horizon=1").dataset.constraints.gap <= 20


def test_bars_in_the_files_order_are_cut_into_purged_stretches():
    for fold in experiment_of(panel(3000, 1, 24).drop(columns=["day", "stock"])).folds:
        assert np.ptp(fold.valid) == len(fold.valid) - 1
        assert all(np.abs(one[:, None] - other).min() > 24 for one, other in sides(fold))


@pytest.mark.parametrize("drop, splitter", [([], "kfold"), (["day", "stock"], "stratified")])
@pytest.mark.slow
def test_noise_earns_nothing_by_default_and_named_folds_are_not_called_honest(train, drop, splitter):
    frame = (panel(4000, 1, 20) if drop else panel()).drop(columns=drop)
    careful, named = train(frame), train(frame, f"splitter={splitter}")
    assert careful.metrics["mcc_low"] < 0.02 < 0.25 < named.metrics["mcc_low"]
    assert named.metrics["mcc_careful"] == careful.metrics["mcc"]
    assert len(named.oof) == len(frame)
    assert any("not an honest score" in note for note in named.info.notes)
    assert "honest mcc<" in (careful.folder / "report.html").read_text()
    for run in (named, outfold.blend([named, named], ["tracking=none"])):
        assert "honest mcc<" not in (run.folder / "report.html").read_text()


def test_named_folds_that_respect_the_dependence_cost_nothing_more():
    frame = panel().assign(part=lambda rows: rows["day"] // 60)
    bars = panel(3000, 1, 24).drop(columns=["day", "stock"]).assign(part=np.arange(3000) // 600)
    assert experiment_of(bars, "dataset.fold=part").careful is None
    assert experiment_of(shuffled(frame), "splitter=kfold").careful is not None


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("noise, key", [(0, int), (0, "row {}".format), (0.003, int)])
def test_copies_stay_together_whatever_their_id(make_table, task, noise, key):
    frame = make_table(900, task).assign(source=range(900))
    again = frame.head(300).copy()
    again[["a", "b"]] += np.random.default_rng(0).normal(0, noise, (300, 2))
    frame = shuffled(pd.concat([frame, again]))
    source = frame.pop("source")
    experiment = experiment_of(frame.assign(key=[key(at) for at in range(1200)]))
    assert [each.check for each in experiment.dataset.dependence.findings] == [
        "twins" if noise else "duplicates"
    ]
    split = sum(
        len(set(source[one]) & set(source[other])) for each in experiment.folds for one, other in sides(each)
    )
    assert split <= (30 if noise else 0)


def test_copies_in_two_groups_join_them(make_table):
    frame = make_table(900).assign(g=np.arange(900) // 3)
    frame = pd.concat([frame, frame.head(90).assign(g=lambda rows: rows["g"] + 1000)], ignore_index=True)
    for fold in experiment_of(frame, "dataset.group=g").folds:
        assert set(frame["g"][fold.train] % 1000).isdisjoint(frame["g"][fold.valid] % 1000)


@pytest.mark.parametrize("listed", ["by id", "in order", "in order within each class"])
def test_a_patients_visits_stay_together(listed):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(200), 12)
    values = rng.normal(size=(200, 6))[patient] + rng.normal(0, 0.5, (2400, 6))
    frame = pd.DataFrame(values).add_prefix("x").assign(y=rng.integers(2, size=200)[patient], who=patient)
    frame = {"by id": shuffled(frame), "in order": frame}.get(
        listed, frame.sort_values(["y", "who"], ignore_index=True)
    )
    for fold in experiment_of(frame if listed == "by id" else frame.drop(columns="who")).folds:
        assert set(frame["who"][fold.train]).isdisjoint(frame["who"][fold.valid])
        assert frame["y"][fold.valid].nunique() == 2


def test_slices_that_have_an_order_are_never_shuffled(make_table):
    frame = shuffled(make_table(1000).assign(s=np.arange(1000) // 10))
    folds = experiment_of(frame, "dataset.slice=s").folds
    assert [sorted(set(frame["s"][fold.valid])) for fold in folds] == np.arange(100).reshape(5, 20).tolist()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    "keys", [[], ["y"], ["a"], ["colour", "y"], ["y", "a"], ["colour", "c"], ["born"]], ids=str
)
def test_independent_rows_keep_their_shuffled_folds_however_they_are_sorted(make_table, task, keys):
    frame = make_table(3000, task)
    frame["born"] = pd.Timestamp("1980-01-01") + pd.to_timedelta((frame["b"] * 3000).round(), "D")
    frame = frame.sort_values(keys, ignore_index=True)
    default, named = (experiment_of(frame, *words).folds for words in ([], ["splitter=stratified"]))
    assert [list(fold.valid) for fold in default] == [list(fold.valid) for fold in named]


def test_strong_categories_and_coinciding_rows_are_no_dependence(make_table):
    rng = np.random.default_rng(0)
    shop = np.sort(rng.integers(200, size=3000))
    frame = make_table(3000).assign(shop=shop, rent=rng.random(200)[shop], y=rng.integers(2, size=200)[shop])
    assert found(frame) == found(frame[["shop", "y"]]) == []
    coarse = pd.DataFrame(rng.integers(4, size=(3000, 4))).add_prefix("x")
    assert found(coarse.assign(y=coarse.sum(axis=1) > 6)) == []


def test_holdouts_and_searches_respect_what_was_found(train):
    frame = panel()
    run = train(frame, "model=linear", holdout=0.2)
    assert frame["day"][run.oof["row"]].max() < 230
    assert outfold.evaluate_holdout(run, frame)["rows"] == 60 * 12
    quick = ["tracking=none", "engine.cores=1", "model=lightgbm", "trials=1"]
    check = outfold.tune(frame, quick, target="y").check
    assert max(check.winner.claimed, check.winner.held_out["mcc"]) < 0.2
    with pytest.raises(UserError, match=r"along 'day'.*no seed to search"):
        outfold.seed_search(frame, quick, target="y")


def test_a_seed_search_keeps_copies_together(make_table):
    frame = pd.concat([make_table(300)] * 2, ignore_index=True)
    words = ["tracking=none", "engine.cores=1", "model=linear", "trials=2", "screen=100", "keep=0.1"]
    oof = outfold.seed_search(frame, words, target="y").run.oof
    assert (oof.groupby(oof["row"] % 300)["fold"].agg(["nunique", "size"]) == [1, 2]).all(axis=None)


@pytest.mark.parametrize("horizon", ["1", "20", "28D", "end"])
def test_the_gap_covers_the_labels_however_the_horizon_is_given(horizon):
    frame = panel(400, 30, 20)
    day, seconds = (
        frame.pop("day"),
        pd.to_timedelta(np.random.default_rng(0).integers(60, size=len(frame)), "s"),
    )
    frame["t"], frame["end"] = as_dates(day) + seconds, as_dates(day + 20) + seconds
    words = ["dataset.time=t", f"dataset.horizon={horizon}", *(["dataset.ignore=[end]"] * (horizon != "end"))]
    experiment = experiment_of(frame, *words)
    gaps = [
        day[later].min() - day[earlier].max() for fold in experiment.folds for earlier, later in sides(fold)
    ]
    assert min(gaps) >= 20 and max(gaps) <= (40 if horizon.isdigit() else 21)
    assert "end" not in experiment.dataset.table.features.names


def test_a_right_horizon_and_a_target_that_its_features_explain_keep_their_gap():
    assert found(panel(), "dataset.time=day", "dataset.horizon=10") == []
    price = np.random.default_rng(0).normal(size=2001).cumsum()
    assert (
        found(
            pd.DataFrame({"t": range(2000), "last": price[:-1], "y": price[1:]}),
            "dataset.time=t",
            "dataset.horizon=1",
        )
        == []
    )


@pytest.mark.parametrize(
    "words, message",
    [
        (["dataset.time=day", "dataset.horizon=20D"], "holds no dates"),
        (["dataset.time=day", "dataset.horizon=soon"], "neither a column nor a duration"),
        (["dataset.time=day", "dataset.horizon=x0"], "before the row's time"),
        (["dataset.time=day", "dataset.horizon=stock"], "not a time like"),
        (["dataset.horizon=20D"], "needs dataset.time"),
    ],
)
def test_a_horizon_that_means_nothing_is_refused(words, message):
    with pytest.raises(UserError, match=message):
        experiment_of(panel(100), *words)


def test_stocks_named_as_groups_are_told_of_the_series_role():
    notes = experiment_of(panel(), "dataset.time=day", "dataset.horizon=10", "dataset.group=stock").notes
    assert any("6 of 12" in note and "dataset.series=stock" in note for note in notes)


@pytest.mark.parametrize("spell", [int, str])
def test_rows_of_fold_minus_one_only_train(make_table, spell):
    frame = make_table(400).assign(part=[spell(at % 4 - 1) for at in range(400)])
    folds = experiment_of(frame, "dataset.fold=part").folds
    assert [set(fold.valid % 4) for fold in folds] == [{1}, {2}, {3}]
    assert all(np.sum(fold.train % 4 == 0) == 100 for fold in folds)
