import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from outfold import UserError
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment


def folds_of(frame, *overrides):
    config = compose("train", ["dataset=file", "dataset.target=y", "model=linear", *overrides]).config
    experiment = build_experiment(config, load_dataset(config, frame))
    return experiment.folds


def parts_of(fold):
    """Each pair of row sets of which the first informs the second."""
    pairs = [(fold.train, fold.evaluated)]
    for stop in fold.stops:
        pairs.append(
            (fold.evaluated[stop.stopping_rows], np.intersect1d(fold.evaluated[stop.scored], fold.valid))
        )
    return pairs


def test_kfold_is_scikit_learns(make_table):
    folds = folds_of(make_table(103), "splitter=kfold", "splitter.seed=7")
    expected = KFold(5, shuffle=True, random_state=7).split(range(103))
    assert [list(fold.valid) for fold in folds] == [list(valid) for _, valid in expected]


def test_stratified_folds_share_out_classes_and_weight_buckets(make_table):
    frame = make_table(500).assign(w=np.arange(1, 501))
    assert np.ptp([frame["y"][fold.valid].sum() for fold in folds_of(frame)]) <= 1
    for fold in folds_of(frame, "splitter=weight_buckets", "dataset.weight=w"):
        assert list(np.bincount(fold.valid // 50)) == [10] * 10


@pytest.mark.parametrize("splitter", ["auto", "kfold", "stratified", "group", "stratified_group"])
def test_no_group_spans_any_split_and_the_seed_decides(make_table, splitter):
    frame = make_table(300).assign(g=np.random.default_rng(0).zipf(1.3, 300) % 40)
    first, again, other = (
        folds_of(frame, f"splitter={splitter}", "dataset.group=g", f"splitter.seed={seed}")
        for seed in (1, 1, 2)
    )
    assert sorted(np.concatenate([fold.valid for fold in first])) == list(range(300))
    for fold in first:
        assert all(set(frame["g"][one]).isdisjoint(frame["g"][two]) for one, two in parts_of(fold))
    assert [list(f.valid) for f in first] == [list(f.valid) for f in again] != [list(f.valid) for f in other]


def test_five_uneven_groups_leave_no_fold_empty(make_table):
    frame = make_table(300).assign(g=np.repeat(range(5), [200, 50, 30, 10, 10]))
    folds = folds_of(frame, "dataset.group=g")
    assert sorted(len(fold.valid) for fold in folds) == [10, 10, 30, 50, 200]
    assert all(set(frame["g"][a]).isdisjoint(frame["g"][b]) for fold in folds for a, b in parts_of(fold))


def test_shuffled_dates_give_the_same_folds_and_keep_the_gap(make_table):
    frame = make_table(90).assign(
        t=pd.date_range("2024-01-01", periods=30, freq="B").repeat(3), y=np.arange(90) % 2
    )
    shuffled = frame.sample(frac=1, random_state=0)
    day = np.arange(90) // 3
    overrides = ["dataset.time=t", "dataset.horizon=2"]
    for fold, twin in zip(folds_of(frame, *overrides), folds_of(shuffled, *overrides), strict=True):
        assert set(fold.valid) == set(shuffled.index[twin.valid])
        assert set(fold.train) == set(shuffled.index[twin.train])
        assert all(day[later].min() - day[earlier].max() == 3 for earlier, later in parts_of(fold))


def test_sliding_by_step(make_table):
    frame = make_table(400).assign(t=np.arange(400) // 4)
    settings = ["splitter.step=25", "splitter.window=30", "splitter.start=0.5", "splitter.gap=4"]
    folds = folds_of(frame, "dataset.time=t", "splitter=walk_forward", *settings)
    spans = [
        [frame["t"][rows].iloc[end] for rows, end in ((f.train, 0), (f.stopping, -1), (f.valid, 0))]
        for f in folds
    ]
    assert spans == [[16, 45, 50], [41, 70, 75]]


def test_groups_that_last_through_time_never_lie_on_both_sides(make_table):
    frame = make_table(1200).assign(t=np.arange(1200) // 20, g=np.arange(1200) % 20)
    for fold in folds_of(frame, "dataset.time=t", "dataset.group=g"):
        for earlier, later in parts_of(fold):
            assert frame["t"][earlier].max() < frame["t"][later].min()
            assert set(frame["g"][earlier]).isdisjoint(frame["g"][later])


def test_the_users_fold_column(make_table):
    frame = make_table(90).assign(part=np.tile(["x", "y", "z"], 30))
    assert [set(frame["part"][fold.valid]) for fold in folds_of(frame, "dataset.fold=part")] == [
        {"x"},
        {"y"},
        {"z"},
    ]


@pytest.mark.parametrize(
    "overrides, message",
    [
        (["dataset.group=three"], "3 groups, too few for 5 folds"),
        (["dataset.group=unique"], "groups nothing"),
        (["dataset.slice=unique"], "groups nothing"),
        (["splitter=group"], "Set dataset.group"),
        (["splitter=kfold", "dataset.time=unique"], "splitter=walk_forward"),
        (["dataset.fold=three", "dataset.group=colour"], "same 'colour' on both sides"),
        (["dataset.time=unique", "dataset.horizon=90"], "gap of 90 times"),
        (["dataset.time=colour"], "order is unknown"),
    ],
)
def test_a_split_that_cannot_be_honest_is_refused(make_table, overrides, message):
    with pytest.raises(UserError, match=message):
        folds_of(make_table(99).assign(three=np.arange(99) % 3, unique=np.arange(99)), *overrides)
