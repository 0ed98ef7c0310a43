import json
from pathlib import Path

import numpy as np
import pytest

from outfold.metrics.bootstrap import (
    FEWEST_UNITS,
    bounds,
    interval,
    resamples,
    why_no_interval,
    with_interval,
)
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth


def mean(rows, truth):
    return truth.target.mean()


def test_units_are_drawn_whole():
    unit = np.random.default_rng(0).integers(8, size=50)
    rows, _ = next(resamples(Truth(np.zeros(50)), unit))
    times_drawn = np.bincount(rows, minlength=50)
    assert all(len(set(times_drawn[unit == each])) == 1 for each in range(8))


def test_the_interval_of_a_mean_is_as_wide_as_theory_says_and_copied_rows_do_not_narrow_it():
    values = np.random.default_rng(0).normal(size=200)
    low, high = interval(mean, Truth(values), np.arange(200))
    assert high - low == pytest.approx(2 * 1.97 * values.std(ddof=1) / np.sqrt(200), rel=0.1)
    assert interval(mean, Truth(values.repeat(10)), np.arange(200).repeat(10)) == pytest.approx((low, high))


def figures_of(name, truth, score, unit, task="binary", widening=1.0):
    prediction = (score > 0).astype(int) if task == "binary" else score
    return with_interval(find_metric(name, task), truth, score[:, None], prediction, unit, widening)


@pytest.fixture
def noise():
    rng = np.random.default_rng(0)
    return rng.integers(2, size=240), rng.normal(size=240)


@pytest.mark.parametrize("name", ["mcc", "auc", "rank_ic"])
@pytest.mark.parametrize("units", [1, 2, FEWEST_UNITS - 1, FEWEST_UNITS])
def test_too_few_units_give_a_reason_in_place_of_an_interval(noise, name, units):
    time = np.arange(240) // 8
    figures = figures_of(name, Truth(noise[0], time=time), noise[1], time % units)
    if units < FEWEST_UNITS:
        assert list(figures) == [name]
        assert f"these rows make {units}." in why_no_interval(time % units)
    else:
        assert figures[f"{name}_low"] < figures[name] < figures[f"{name}_high"]
        assert why_no_interval(time % units) is None


def test_the_fewest_units_that_give_an_interval_hold_the_truth_about_as_often_as_it_says():
    tables = np.random.default_rng(0).normal(size=(FEWEST_UNITS, 2000))
    each = np.arange(FEWEST_UNITS)
    drawn = np.array([tables[rows].mean(axis=0) for rows, _ in resamples(Truth(each), each)])
    low, high = bounds(drawn, FEWEST_UNITS)
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.97


def test_only_units_that_a_metric_counts_make_its_interval(noise):
    (y, score), rows = noise, np.arange(240)
    one_varies = Truth(y * (rows < 8), time=rows // 8)
    assert list(figures_of("rank_ic", one_varies, score, rows // 8)) == ["rank_ic"]
    assert list(figures_of("map", Truth(y, query=rows // 240), score, rows)) == ["map"]
    whole_table = figures_of("map", Truth(y), score, rows)
    assert whole_table["map_high"] - whole_table["map_low"] > 0.05


def test_only_a_bounded_metric_has_its_interval_cut(noise):
    (y, score), rows = noise, np.arange(240)
    truth = Truth(y, weight=np.ones(240), time=rows // 8, gain=(y - 0.4) * 0.005)
    utility = figures_of("utility", truth, score, rows // 8)
    assert 0 <= utility["utility_low"] < utility["utility"] < 1 < utility["utility_high"]
    nearly_right = figures_of("accuracy", truth, np.where(rows > 0, y, 1 - y) - 0.5, rows, widening=2)
    assert nearly_right["accuracy"] < nearly_right["accuracy_high"] == 1


def test_a_run_on_few_groups_reports_and_compares_without_intervals(train, make_table, cli):
    frame = make_table(200, "regression").assign(g=np.arange(200) % 4)
    words = ["experiment=tails", "dataset=file", "model=linear", "splitter.folds=2"]
    runs = [train(frame, *words, group="g", ignore=ignore) for ignore in ([], ["a"])]
    assert not [name for name in runs[0].metrics if name.endswith(("_low", "_high"))]
    page = (runs[0].folder / "report.html").read_text("utf-8")
    assert "too few groups or times" in page and "no interval to judge" in page
    printed = cli("compare", f"runs=[{runs[0].folder},{runs[1].folder}]", "output=out.json")
    assert "no interval   cannot tell" in printed and "these rows make 4." in printed
    assert json.loads(Path("out.json").read_text())[1]["difference"]["low"] is None


@pytest.mark.parametrize("name", ["mse", "rank_ic"])
def test_a_mean_drawn_from_its_units_totals_has_the_interval_of_its_drawn_rows(name):
    target, score = np.random.default_rng(0).normal(size=(2, 120, 1))
    truth, metric = Truth(target[:, 0], time=np.arange(120) // 5), find_metric(name, "regression")
    unit = np.arange(120) // 15 * 2
    expected = interval(metric.on_draws(truth, score, score[:, 0]), truth, unit)
    found = with_interval(metric, truth, score, score[:, 0], unit)
    assert (found[f"{name}_low"], found[f"{name}_high"]) == pytest.approx(expected)
