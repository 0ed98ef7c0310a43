from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef
from sklearn.preprocessing import TargetEncoder

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.data.constraints import SplitConstraints
from outfold.features.cross_fitting import inner_splits
from outfold.features.raw import Raw
from outfold.studies.audit.steps import check_steps

MEAN, FREQUENCY = "shop (target mean)", "shop (frequency)"
ROLES = [
    [],
    ["dataset.group=g"],
    ["dataset.time=t", "dataset.horizon=3"],
    ["dataset.time=t", "dataset.group=g"],
]


def shops(rows, count, seed=0):
    """Each shop has a rate of its own."""
    rng = np.random.default_rng(seed)
    shop, rate = rng.integers(count, size=rows), np.random.default_rng(0).beta(0.5, 0.5, count)
    frame = pd.DataFrame({"shop": [f"s{at}" for at in shop], "x": rng.normal(size=rows)})
    frame = frame.assign(t=np.arange(rows) // 20, g=rng.integers(rows // 10, size=rows))
    return frame.assign(y=(rng.random(rows) < rate[shop]).astype(int))


def dataset_of(frame, *overrides):
    config = compose("train", ["dataset=file", "dataset.target=y", "model=linear", *overrides]).config
    return build_experiment(config, load_dataset(config, frame)).dataset


def encoded(dataset, train, flipped=()):
    targets = dataset.weighted_targets(train)
    y = np.where(np.isin(train, flipped)[:, None], 1 - targets.y, targets.y)
    pipeline, features = dataset.pipeline.fit_transform(dataset.table, replace(targets, y=y), train)
    return pipeline, pd.DataFrame(features.values, columns=features.names)


def test_thousands_of_shops_score_as_well_as_plain_target_encoding(train):
    frame, new = (shops(20_000, 2000, seed)[["shop", "x", "y"]] for seed in (1, 2))
    run = train(frame, "model=[lightgbm,linear]", "model.lightgbm.rounds=60")
    plain = TargetEncoder().fit(frame[["shop"]], frame["y"]).transform(new[["shop"]])[:, 0] > 0.5
    got = matthews_corrcoef(new["y"], run.predict(new)["prediction"])
    assert got > matthews_corrcoef(new["y"], plain) - 0.01
    assert run.metrics["mcc"] == pytest.approx(got, abs=0.03)


@pytest.mark.parametrize("roles", ROLES)
def test_no_label_reaches_a_row_that_could_not_know_it(roles, monkeypatch):
    monkeypatch.setattr(Raw, "sample_rows", 300)  # so that the later steps are fitted on a sample
    frame, train = shops(1500, 50), np.arange(1200)
    dataset = dataset_of(frame, "features=encodings", *roles)
    pipeline, before = encoded(dataset, train)
    for row in (100, 707):
        moved = before[MEAN].fillna(9) != encoded(dataset, train, [row])[1][MEAN].fillna(9)
        barred = frame.index == row
        if "dataset.group=g" in roles:
            barred |= frame["g"] == frame["g"][row]
        if "dataset.time=t" in roles:
            barred |= frame["t"] <= frame["t"][row] + dataset.constraints.gap
        assert moved[train].any() and not (moved & barred)[train].any()
    saved = pipeline.transform(dataset.table.take(np.arange(1200, 1500)))
    np.testing.assert_array_equal(saved.values, before[1200:])


def test_inner_splits_cover_each_row_once_and_keep_to_the_dependence_that_they_are_given():
    rng = np.random.default_rng(0)
    for rows in (1, 7, 300):
        time, train = rng.integers(40, size=2 * rows), np.arange(0, 2 * rows, 2)
        given = SplitConstraints(rng.integers(25, size=2 * rows), time, time + rng.integers(6, size=2 * rows))
        splits = [(train[known], train[part]) for known, part in inner_splits(given, train)]
        assert sorted(np.concatenate([part for _, part in splits])) == train.tolist()
        for known, part in splits:
            assert (given.label_end[known] < time[part].min()).all()
            assert not set(given.group[known]) & set(given.group[part])


def test_inner_splits_leave_a_gap_on_both_sides_along_an_order():
    position = np.random.default_rng(0).permutation(200)
    splits = list(inner_splits(SplitConstraints(position=position, gap=5), np.arange(200)))
    assert sorted(np.concatenate([part for _, part in splits])) == list(range(200))
    assert {np.abs(position[known, None] - position[part]).min() for known, part in splits} == {6}
    assert min(len(known) for known, _ in splits) > 170


def test_the_values_are_shrunk_means_and_shares_of_the_training_rows():
    frame = shops(6000, 300)
    frame.loc[5990:, "shop"] = ["new"] * 5 + [None] * 5
    known, held = frame[:5000], frame[5000:5990]
    features = encoded(dataset_of(frame), np.arange(5000))[1]
    plain = TargetEncoder().fit(known[["shop"]], known["y"]).transform(held[["shop"]])[:, 0]
    assert features[MEAN][held.index].to_numpy() == pytest.approx(plain - known["y"].mean(), abs=0.06)
    shares = held["shop"].map(known["shop"].value_counts(normalize=True))
    assert features[FREQUENCY][held.index].to_numpy() == pytest.approx(shares)
    assert not features.loc[5990:, [MEAN, FREQUENCY]].any(axis=None)


def test_each_class_gets_a_mean_and_few_categories_get_none():
    frame = shops(900, 40)
    frame["y"] = frame["shop"].map(lambda shop: "abc"[int(shop[1:]) % 3])
    features = encoded(dataset_of(frame.assign(few=frame["shop"].str[-1] + "x")), np.arange(800))[1]
    assert features.filter(like="(target mean").to_numpy().argmax(axis=1).tolist() == [
        "abc".index(each) for each in frame["y"]
    ]
    assert not features.filter(like="few (").size


@pytest.mark.parametrize("roles", ROLES)
def test_the_step_passes_the_audit(roles):
    assert check_steps(dataset_of(shops(3000, 300), *roles)) == []


def test_explain_credits_the_source_column(train):
    frame = shops(1500, 150)[["shop", "x", "y"]]
    run = train(frame, "splitter.folds=2", "model.lightgbm.rounds=30")
    share = outfold.explain(run, ["rows=100"], frame=frame).summary["share"]
    assert set(share.index) == {"shop", "x"}
    assert share["shop"] > 0.8
