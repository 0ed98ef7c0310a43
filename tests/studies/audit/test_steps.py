"""Feature steps that look where they should not, and some that only seem to."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from outfold import UserError
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.data.table import Column
from outfold.features.pipeline import Pipeline, Step
from outfold.features.sklearn import SklearnStep
from outfold.features.slices import Slices
from outfold.studies.audit.quick import quick_findings
from outfold.studies.audit.steps import check_steps


@dataclass
class Mine(Step):
    make: object

    def transform(self, table):
        features, room = table.features.widened((Column("mine", "mine"),))
        room[:, 0] = self.make(pd.DataFrame(table.features.values, table.frame.index, table.features.names))
        return features


class EncodesByDay(Step):
    def fit(self, table, targets):
        self.means_ = pd.Series(targets.y[:, 0]).groupby(table.frame["day"].to_numpy()).mean()

    def transform(self, table):
        return Mine(lambda _: table.frame["day"].map(self.means_)).transform(table)


@pytest.fixture
def frame(make_table):
    return make_table(2000).assign(day=np.arange(2000) // 3, week=np.arange(2000) // 170)


def dataset_with(frame, step, roles):
    words = ["dataset=file", "dataset.target=y", *(f"dataset.{role}={name}" for role, name in roles.items())]
    dataset = load_dataset(compose("train", words).config, frame)
    return replace(dataset, pipeline=Pipeline((step,)), constraints=dataset.dependence.stated)


def check(frame, step, **roles):
    findings = check_steps(dataset_with(frame, step, roles))
    return [(finding.level, finding.columns[0]) for finding in findings]


@pytest.mark.parametrize("roles", [{}, {"time": "day"}])
@pytest.mark.parametrize(
    "make",
    [
        lambda x: x["a"].shift(-1),
        lambda x: x["a"] - x["a"].mean(),
        lambda x: x["a"].rank(),
        lambda x: x["c"].bfill(),
        lambda x: x["a"].rolling(5, center=True).mean(),
    ],
)
def test_looking_ahead_is_a_leak(frame, make, roles):
    assert check(frame, Mine(make), **roles) == [("leak", "mine")]


@pytest.mark.parametrize(
    "make", [lambda x: x["a"].shift(1), lambda x: x["c"].ffill(), lambda x: x["a"].expanding().mean()]
)
def test_looking_back_is_not(frame, make):
    assert check(frame, Mine(make), time="day") == []


def test_a_whole_slice_leaks_only_if_it_spans_times(frame):
    assert check(frame, Slices("whole", False), slice="week") == []
    assert check(frame, Slices("causal", False), slice="week", time="day") == []
    assert check(frame, Slices("whole", False), slice="week", time="day")[0][0] == "leak"


def test_labels_fetched_from_elsewhere_are_a_leak(frame):
    assert check(frame, Mine(lambda x: frame["y"][x.index])) == [("leak", "mine")]


def test_encoding_the_target_by_date_is_flagged(frame):
    assert check(frame, EncodesByDay(), time="day") == [("warning", "mine")]


def test_a_random_step_is_not_called_a_leak(frame):
    rng = np.random.default_rng(0)
    assert check(frame, Mine(lambda x: rng.random(len(x)))) == [("warning", "mine")]


class Across(Mine):
    row_wise = False


def findings_in_train(frame, step, **roles):
    return quick_findings(dataset_with(frame, step, roles))


@pytest.mark.parametrize(
    "step, roles",
    [
        (Across(lambda x: x["a"].shift(-1)), {"time": "day"}),
        (Across(lambda x: x["a"] - x["a"].mean()), {"time": "day"}),
        (Across(lambda x: x["a"].shift(-1)), {}),
        (Mine(lambda x: x["a"].rank()), {}),
    ],
)
def test_looking_ahead_stops_training(frame, step, roles):
    with pytest.raises(UserError, match="changes a row's 'mine'"):
        findings_in_train(frame, step, **roles)


def test_sound_steps_do_not_stop_training(frame):
    assert findings_in_train(frame, Across(lambda x: x["a"].rolling(5).mean()), time="day") == []
    assert findings_in_train(frame, SklearnStep(PCA(2)), time="day") == []
    assert "other validation rows" in findings_in_train(frame, Across(lambda x: x["a"].rank()))[0]
    assert "could not be tested" in findings_in_train(frame, SklearnStep(KMeans(1500)))[0]
