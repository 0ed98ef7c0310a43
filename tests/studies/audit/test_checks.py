"""Each check finds its leak, and passes what only resembles one."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.metrics import roc_auc_score

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.datasets.exchange import simulate_exchange
from outfold.studies.audit.audit import audit_experiment
from outfold.studies.audit.quick import quick_findings

TASKS = ["binary", "multiclass", "regression"]


def experiment_of(frame, *words):
    config = compose("audit", words or ["dataset=file", "model=lightgbm", "dataset.target=y"]).config
    return build_experiment(config, load_dataset(config, frame))


def audit(frame, new=None, splitter="auto", **roles):
    words = [f"dataset.{role}={name}" for role, name in {"target": "y", **roles}.items()]
    words.append(f"splitter={splitter}")
    return audit_experiment(experiment_of(frame, "dataset=file", "model=lightgbm", *words), new, (), print)


def leaks(result):
    return [(finding.check, *finding.columns) for finding in result.leaks]


def found(result):
    return [(finding.check, *finding.columns) for finding in result.findings]


def as_number(frame):
    return frame["y"].map({"low": 0, "mid": 1, "high": 2}) if frame["y"].dtype == object else frame["y"]


def patients(rng, count=60, visits=15):
    """Each patient has one label, and a profile that says nothing about it."""
    patient = rng.permutation(np.repeat(np.arange(count), visits))
    values = rng.normal(size=(count, 6))[patient] + rng.normal(0, 0.5, (len(patient), 6))
    return (
        pd.DataFrame(values).add_prefix("x").assign(patient=patient, y=rng.integers(2, size=count)[patient])
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", range(3))
def test_a_clean_table_passes(make_table, task, seed):
    frame = make_table(300 * 2**seed, task, seed)
    assert not audit(frame).leaks
    assert not quick_findings(experiment_of(frame).dataset)


@pytest.mark.parametrize("task", TASKS)
def test_a_noisy_copy_and_telling_blanks_are_leaks(make_table, task, rng):
    frame = make_table(900, task)
    y = as_number(frame)
    frame["copy"] = y + rng.normal(0, 0.1 * y.std(), len(y))
    frame["note"] = np.where((y >= y.quantile(0.75)) & (rng.random(len(y)) < 0.8), np.nan, rng.random(len(y)))
    assert leaks(audit(frame)) == [("blanks", "note"), ("values", "copy")]
    said = quick_findings(experiment_of(frame).dataset)
    assert [sentence.split("'")[1] for sentence in said] == ["note", "copy"]


def test_a_giveaway_need_not_be_monotone_or_a_number(make_table, rng):
    frame = make_table(900)
    frame["status"] = np.where(frame["y"], rng.choice(list("ace"), 900), rng.choice(list("bdf"), 900))
    frame["size"] = rng.choice([-1, 1], 900) * (frame["y"] + rng.random(900))
    assert set(leaks(audit(frame))) == {("values", "status"), ("values", "size")}


def test_single_columns_score_as_the_references_do(make_table):
    classes, numbers = make_table(4000), make_table(4000, "regression")
    assert audit(classes).strongest["a"] == pytest.approx(roc_auc_score(classes["y"], classes["a"]), abs=0.01)
    assert audit(numbers).strongest["a"] == pytest.approx(spearmanr(numbers["y"], numbers["a"])[0], abs=0.03)


def test_a_strong_cause_is_pointed_at_and_passes(make_table, rng):
    frame = make_table(2000).assign(age=rng.integers(18, 80, 2000))
    frame["y"] = frame["age"] + rng.normal(0, 8, 2000) > 50
    result = audit(frame)
    assert found(result) == [("dominance", "age")]
    assert not result.leaks


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_easy_real_tables_pass(load):
    frame = load(as_frame=True).frame
    assert not audit(frame.assign(target="class " + frame["target"].astype(str)), target="target").leaks


def test_the_last_price_is_no_leak_of_the_next(make_table, rng):
    price = rng.normal(size=1501).cumsum()
    frame = make_table(1500).assign(day=range(1500), last=price[:-1], y=price[1:])
    assert not audit(frame, time="day").leaks


def test_duplicates_are_named_by_row(make_table):
    frame = make_table(600)
    frame = pd.concat([frame, frame.head(60)], ignore_index=True).assign(number=range(660))
    assert ("duplicates",) in found(audit(frame)) and not audit(frame).leaks
    (finding,) = audit(frame, splitter="kfold").leaks
    assert finding.check == "duplicates"
    assert len(finding.rows) == 60
    assert {abs(one - other) for one, other in finding.rows} == {600}


@pytest.mark.parametrize("task", TASKS)
def test_near_twins_leak_unless_a_group_holds_them(make_table, task, rng):
    frame = make_table(800, task).assign(source=range(800))
    twins = frame.head(100).copy()
    twins[list("abcd")] += rng.normal(0, 0.005, (100, 4))
    frame = pd.concat([frame, twins], ignore_index=True)
    assert leaks(audit(frame.drop(columns="source"), splitter="kfold")) == [("twins",)]
    assert not audit(frame, splitter="kfold", group="source").leaks


@pytest.mark.parametrize("noise", [0, 2])
def test_rows_that_coincide_are_no_twins(rng, noise):
    values = rng.integers(4, size=(2000, 3))
    frame = pd.DataFrame(values).add_prefix("x").assign(y=values.sum(1) + noise * rng.normal(size=2000) > 4)
    assert not [finding for finding in audit(frame).findings if finding.rows]


@pytest.mark.parametrize("spell", [int, "patient {}".format])
def test_an_undeclared_group_is_named_and_declaring_it_is_the_fix(rng, spell):
    frame = patients(rng)
    frame["patient"] = frame["patient"].map(spell)
    assert leaks(audit(frame, splitter="kfold")) == [("group", "patient")]
    assert "dataset.group=patient" in audit(frame).findings[0].fix and not audit(frame).leaks
    declared = audit(frame, group="patient")
    assert not declared.leaks
    assert declared.flattery[0].honest < 0.7 < 0.8 < declared.flattery[0].flattered


def test_a_strong_category_is_no_leak(make_table, rng):
    town, frame = rng.integers(40, size=1500), make_table(1500, "regression")
    frame = frame.assign(town=[f"town {each}" for each in town], y=frame["y"] + rng.normal(0, 2, 40)[town])
    assert not audit(frame).leaks


def test_an_undeclared_time_is_found_in_a_shuffled_file(make_table, rng):
    frame = make_table(3000).assign(tick=range(3000), y=np.repeat(rng.integers(2, size=150), 20))
    frame[["a", "b"]] = rng.normal(size=(3000, 2)).cumsum(axis=0)
    assert ("time", "tick") in leaks(audit(frame.sample(frac=1, random_state=0), splitter="kfold"))
    careful = audit(frame)
    assert not careful.leaks and careful.flattery[0].honest < 0.6 < 0.8 < careful.flattery[0].flattered
    assert ("time",) in found(audit(frame.drop(columns="tick")))
    assert not audit(frame, time="tick").leaks


def test_a_file_sorted_by_an_honest_column_passes(make_table):
    assert not audit(make_table(1500).sort_values("a")).leaks


def test_a_slice_id_among_the_features_is_flagged(make_table, rng):
    frame = make_table(1000).assign(moment=rng.integers(50, size=1000))
    frame["batch"], frame["rate"] = rng.permutation(50)[frame["moment"]], rng.random(50)[frame["moment"]]
    assert [each for each in found(audit(frame, slice="moment")) if "identifier" in each] == [
        ("identifier", "batch")
    ]


def test_a_forecast_passes_until_a_column_holds_tomorrow():
    frame = simulate_exchange(years=1)
    words = ["experiment=futures", "model=last"]
    assert not audit_experiment(experiment_of(frame, *words), None, (), print).leaks
    frame["settled"] = frame.groupby("contract")["volume"].shift(-1)
    assert ("values", "settled") in leaks(audit_experiment(experiment_of(frame, *words), None, (), print))


def test_drift_matches_theory_and_names_its_driver(make_table):
    training, new = make_table(3000), make_table(3000, seed=1).drop(columns="y")
    assert audit(training, new).drift.auc == pytest.approx(0.5, abs=0.04)
    result = audit(training, new.assign(d=new["d"] + 2))
    assert result.drift.auc == pytest.approx(0.921, abs=0.02)  # Φ(2 / √2)
    assert result.drift.drivers[0].column == "d"
    assert result.drift.auc_without == pytest.approx(0.5, abs=0.04)
    assert not result.leaks
    assert "dataset.ignore" in next(each for each in result.findings if each.check == "drift").fix


def test_new_groups_of_the_same_kind_are_no_drift(rng):
    frame = patients(rng, count=200)
    known = frame["patient"] < 100
    assert audit(frame[known], frame[~known], group="patient").drift.auc < 0.65


def test_weight_buckets_lie_side_by_side(make_table):
    training = make_table(1000).assign(w=np.arange(1, 1001))
    result = audit(training, make_table(500, seed=1).assign(w=np.arange(501, 1001)), weight="w")
    assert result.drift.training_buckets == pytest.approx([0.1] * 10)
    assert result.drift.new_buckets == pytest.approx([0] * 5 + [0.2] * 5)
    assert ("weights",) in found(result)
