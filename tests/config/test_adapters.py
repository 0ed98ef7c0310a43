"""Parts that were not written for outfold. The classes and functions below are found by their dotted path."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from torch import nn

import outfold
from outfold import UserError
from outfold.config.adapters import build_model, build_step
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.models.model import FoldData
from outfold.models.networks import Network

SELECTOR = "sklearn.feature_selection.SelectKBest"
ENDS = {
    "logits": lambda x: x,
    "flat": lambda x: x.squeeze(1),
    "wide": lambda x: x.repeat(1, 2),
    "pair": lambda x: (x, x),
    "sigmoid": lambda x: x.sigmoid().squeeze(1),
}


class Line(nn.Module):
    def __init__(self, inputs, outputs, end="logits"):
        super().__init__()
        self.layer, self.end = nn.Linear(inputs, outputs), end

    def forward(self, x):
        return ENDS[self.end](self.layer(x))


class Unsized(nn.Module):
    def __init__(self, width):
        super().__init__()


class Listed(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.layers = [nn.Linear(inputs, outputs)]

    def forward(self, x):
        return self.layers[0](x)


def line(inputs, outputs, frozen=False):
    return nn.Linear(inputs, outputs).requires_grad_(not frozen)


class Built(Network):
    def build(self, layout):
        return Line(layout.inputs, layout.outputs)


def thirds(dataset, fault=None):
    rows = np.arange(len(dataset.table))
    for number in range(3 * (fault != "empty")):
        own = rows % 3 == number
        faults = {"mask": (~own, own), "one": rows[own], "both": (rows, rows[own]), "far": (rows + 1, rows)}
        yield faults.get(fault, (rows[~own], rows[own]))


class Thirds:
    def split(self, dataset):
        yield from thirds(dataset)


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])


def chosen(group, content):
    """Writes a user's file, and gives the override that chooses it."""
    Path(f"conf/{group}").mkdir(parents=True, exist_ok=True)
    Path(f"conf/{group}/own.yaml").write_text(yaml.safe_dump(content))
    return f"{group}=own"


def experiment_of(frame, *overrides):
    config = compose("train", ["dataset=file", "dataset.target=y", "model=linear", *overrides]).config
    return build_experiment(config, load_dataset(config, frame))


def fitted(node, frame):
    dataset = experiment_of(frame).dataset
    model, data = build_model(node, "model.own"), (dataset.table.features, dataset.targets)
    model.fit(FoldData(*data, *data, ()), seed=0)
    return model, dataset.table.features


def transformed(node, frame):
    dataset, step = experiment_of(frame).dataset, build_step(node, "features.own")
    step.fit(dataset.table, dataset.targets)
    return step.transform(dataset.table)


def test_a_plain_module_learns_and_loads_only_with_trust(train, make_table):
    model = chosen("model", {"line": {"_target_": "mine.Line", "epochs": 20, "learning_rate": 0.05}})
    run = train(make_table(300, "multiclass"), model, "splitter.folds=2")
    new, name = make_table(200, "multiclass", seed=1), f"{__name__}.Line"
    assert (outfold.load(run.folder, [name]).predict(new)["prediction"] == new["y"]).mean() > 0.6
    state = json.loads((path := run.folder / "model/state.json").read_text())
    assert state["foreign"] == [name]
    path.write_text(json.dumps(state | {"foreign": []}))
    with pytest.raises(UserError, match=rf"trust=\[{name}\]"):
        outfold.load(run.folder).predict(new)


@pytest.mark.parametrize(
    "node", [{"_target_": "mine.Line", "end": "flat"}, {"_target_": "mine.line"}, {"_target_": "mine.Built"}]
)
def test_a_network_gets_the_training_defaults_that_it_does_not_set(node, make_table):
    model, features = fitted(node | {"epochs": 1}, make_table(50))
    assert model.epochs == 1
    assert model.learning_rate == compose("train", ["model=mlp"]).config["model"]["mlp"]["learning_rate"]
    assert model.predict(features).shape == (50, 1)


@pytest.mark.parametrize(
    "settings, fix",
    [
        ({"end": "wide"}, r"Return \(batch, outputs\)"),
        ({"end": "pair"}, "Return one tensor"),
        ({"end": "sigmoid"}, "Return logits"),
        ({"_target_": "mine.Listed"}, "ModuleList"),
        ({"_target_": "mine.line", "frozen": True}, "frozen parameters"),
        ({"inputs": 4}, "leave those two out"),
        ({"_target_": "mine.Unsized", "width": 4}, "self, inputs, outputs"),
        ({"epoch": 4}, "Did you mean 'epochs'"),
        ({"epochs": "many"}, "must be a whole number or auto"),
        ({"_target_": "mine.Thirds"}, "is no model"),
    ],
)
def test_a_mistake_in_a_model_names_its_fix(settings, fix, make_table):
    with pytest.raises(UserError, match=fix):
        fitted({"_target_": "mine.Line"} | settings, make_table(50))


@pytest.mark.parametrize(
    "kind, takes_blanks", [(DecisionTreeRegressor, True), (GradientBoostingRegressor, False)]
)
def test_trees_get_the_numbers_as_they_are(kind, takes_blanks, make_table):
    frame = make_table(80, "regression").drop(columns="colour")
    model, features = fitted({"_target_": f"{kind.__module__}.{kind.__name__}", "max_depth": 3}, frame)
    numbers = frame[list("abcd")]
    inputs = np.column_stack(
        [numbers if takes_blanks else numbers.fillna(numbers.median()), frame["c"].isna()]
    )
    expected = kind(max_depth=3, random_state=0).fit(inputs, frame["y"].astype("float32"))
    np.testing.assert_allclose(model.estimator.predict(inputs), expected.predict(inputs), rtol=1e-5)
    np.testing.assert_allclose(model.predict(features)[:, 0], expected.predict(inputs), rtol=1e-5)


def test_another_estimator_gets_plain_inputs_only_if_it_asks(make_table):
    frame = make_table(80).assign(y=lambda frame: 3 * frame["a"] ** 3, a=lambda frame: frame["a"] ** 3)
    node = {"_target_": "sklearn.linear_model.LinearRegression"}
    assert fitted(node | {"inputs": "plain"}, frame)[0].estimator.coef_[0] == pytest.approx(3, abs=1e-3)
    assert fitted(node, frame)[0].inputs == "rank_gauss"


def test_a_transformer_replaces_the_columns_that_it_is_given(make_table):
    frame, node = make_table(80), {"_target_": "sklearn.decomposition.PCA", "n_components": 1}
    assert transformed(node, frame).names == [*"abcd", "colour", "PCA 1"]
    features = transformed(node | {"columns": ["d", "a"], "replace": True}, frame)
    assert features.names == ["b", "c", "colour", "PCA 1"]
    np.testing.assert_allclose(features.values[:, 3:], PCA(1).fit_transform(frame[["d", "a"]]), atol=1e-5)


def test_a_selector_keeps_names_and_blanks(make_table):
    frame = make_table(200).rename(columns={"a": "c", "c": "a"})
    frame.loc[:4, "c"] = np.nan
    features = transformed({"_target_": SELECTOR, "k": 2, "replace": True}, frame)
    assert features.names == ["c", "b", "colour"]
    np.testing.assert_allclose(features.values[:, :2], frame[["c", "b"]], rtol=1e-6)
    adding = experiment_of(frame, chosen("features", {"best": {"_target_": SELECTOR}}))
    assert any("replace: true" in note for note in adding.notes)


@pytest.mark.parametrize(
    "settings, fix",
    [
        ({"columns": ["color"]}, "Did you mean 'colour'"),
        ({"colums": ["a"]}, "Did you mean 'columns'"),
        ({"replace": "a"}, "must be true or false"),
        ({"replace": True}, "f_regression"),
        ({"k": -1}, "Change its settings"),
        ({"_target_": "sklearn.svm.SVR"}, "has no transform"),
    ],
)
def test_a_mistake_in_a_transformer_names_its_fix(settings, fix, make_table):
    with pytest.raises(UserError, match=fix):
        transformed({"_target_": SELECTOR} | settings, make_table(50, "regression"))


@pytest.mark.parametrize("name", ["thirds", "Thirds"])
def test_a_generator_gives_the_folds_less_the_unlabelled_rows(name, make_table):
    frame = make_table(60, "regression")
    frame.loc[3, "y"] = np.nan
    folds = experiment_of(frame, chosen("splitter", {"_target_": f"mine.{name}"})).folds
    assert [fold.valid.tolist() for fold in folds] == [
        [row for row in range(first, 60, 3) if row != 3] for first in range(3)
    ]
    assert not any(3 in fold.train for fold in folds)


@pytest.mark.parametrize(
    "group, content, fix",
    [
        ("splitter", {"_target_": "mine.thirds", "fault": "mask"}, "flatnonzero"),
        ("splitter", {"_target_": "mine.thirds", "fault": "far"}, "from 0 to 59"),
        ("splitter", {"_target_": "mine.thirds", "fault": "one"}, "not a pair"),
        ("splitter", {"_target_": "mine.thirds", "fault": "both"}, "trains on rows that it validates"),
        ("splitter", {"_target_": "mine.thirds", "fault": "empty"}, "gives no folds"),
        ("splitter", {"thirds": {"_target_": "mine.thirds"}}, "top level"),
        ("splitter", {"_target_": "sklearn.svm.SVR"}, "is no splitter"),
        ("features", {"_target_": SELECTOR}, "under a name"),
        ("blender", {"_target_": "mine.Thirds"}, "must subclass"),
        ("decision", {"_target_": "mine.Thirds"}, "must subclass"),
    ],
)
def test_a_mistake_in_a_file_names_its_fix(group, content, fix, make_table):
    with pytest.raises(UserError, match=fix):
        experiment_of(make_table(60), chosen(group, content))
