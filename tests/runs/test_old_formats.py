"""Runs that each release wrote. `scripts/make_fixtures.py` makes those of the current format."""

import dataclasses
import importlib
import json
import pkgutil
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef, mean_squared_error

import outfold
from outfold.config.keys import flatten
from outfold.report.run_report import write_report
from outfold.runs import parts, storage, upgrades
from outfold.runs.encoding import Encoded

FIXTURES = Path(__file__).parents[1] / "fixtures"
ARCHIVES = sorted(FIXTURES.glob("format_*/*.zip"))
OLDER = [each for each in ARCHIVES if each.parent.name != f"format_{storage.FORMAT}"]
FORMATS = range(1, storage.FORMAT + 1)
USERS = [f"saved_parts.{name}" for name in ("Holder", "Nearest", "OwnMLP", "OwnNetwork", "Remembering")]
# Every subclass of one of these is saved in some run.
BASES = ("task", "step", "model", "blender", "calibrator", "decision", "predictor", "truth")
QUICKLY = ["rows=3", "background.rows=4"]


def opened(archive):
    shutil.unpack_archive(archive)
    return outfold.load("run", {"users_parts": USERS, "adapted": ["saved_parts.Line"]}.get(archive.stem, ()))


def fixture(version, name):
    return opened(FIXTURES / f"format_{version}" / f"{name}.zip")


def states_in(archive):
    with zipfile.ZipFile(archive) as files:
        return [json.loads(files.read(name)) for name in files.namelist() if name.endswith("state.json")]


def objects_in(tree):
    found = []
    json.loads(json.dumps(tree), object_hook=lambda node: found.append(node) or node)
    return [node for node in found if "state" in node]


def class_of(node):
    path = parts.PARTS[node["part"]] if "part" in node else parts.MOVED.get(node["class"], node["class"])
    return pkgutil.resolve_name(path)


def loaded_objects(value):
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from loaded_objects(each)
    elif parts.inherited_tags(type(value)):
        yield value
        yield from loaded_objects(vars(value))


def assert_scores_as_released(run):
    expected = pd.read_parquet("expected.parquet")
    found = run.predict("input.parquet")[list(expected)]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4, check_dtype=False)


@pytest.fixture(autouse=True)
def users_module(monkeypatch):
    monkeypatch.syspath_prepend(FIXTURES)


def name_of(archive):
    return f"{archive.parent.name}-{archive.stem}"


@pytest.mark.parametrize("archive", ARCHIVES, ids=name_of)
def test_a_released_run_opens_whole_and_scores_the_same(archive):
    run = opened(archive)
    for each in loaded_objects([run.predictor, run.validation, run.fold_models]):
        if parts.tag_of(type(each)):
            fields = dataclasses.fields(each)
            assert set(vars(each)) <= {field.name for field in fields}, "an upgrade must rename or drop it"
            settings = {field.name for field in fields if not field.name.endswith("_")}
            assert settings <= set(vars(each)), f"an upgrade must add it to {type(each).__name__}"
    assert_scores_as_released(run)
    assert len(run.oof) == len(run.validation.oof.validated)
    for key, value in flatten(run.config):
        assert not key.endswith("_target_") or callable(pkgutil.resolve_name(value))
    write_report(run)
    assert "could not be drawn" not in Path("run/report.html").read_text()


@pytest.mark.parametrize("archive", OLDER, ids=name_of)
@pytest.mark.slow
def test_a_released_run_is_compared_blended_evaluated_and_explained(archive):
    run = opened(archive)
    trust = f"trust=[{','.join(run.trust)}]"
    assert outfold.compare([run, run], [trust]).comparison.standings[0].value == pytest.approx(run.value)

    blend = outfold.blend([run, run], [trust, "tracking=none", "blender.weights=even"])
    assert blend.info.format == storage.FORMAT
    for twice, once in zip(blend.predictor.ensembles, run.predictor.ensembles * 2, strict=True):
        assert Encoded.of([*twice.members[0].models.values()]).digest == (
            Encoded.of([*once.members[0].models.values()]).digest
        )

    # The first forecast fixture has no rows after its training.
    figures = outfold.evaluate(run, "input.parquet", in_sample=archive.stem == "forecast")
    assert np.isfinite(figures[run.info.metric_name])
    if run.config["dataset"]["weight"] is None and run.config["dataset"]["time"] is None:
        measure = {"mcc": matthews_corrcoef, "mse": mean_squared_error}[run.info.metric_name]
        truth = pd.read_parquet("input.parquet")[run.predictor.schema.roles.target[0]]
        expected = measure(truth, pd.read_parquet("expected.parquet")["prediction"])
        assert figures[run.info.metric_name] == pytest.approx(expected, rel=1e-3)

    # Out of fold where the fixture has its table, which must then be read as it was.
    new = None if Path("table.parquet").exists() else "input.parquet"
    assert outfold.explain(run, QUICKLY, new).summary.size


@pytest.mark.parametrize("version", FORMATS)
def test_a_released_run_blends_with_a_new_one(version, train):
    old = fixture(version, "selection")
    new = train("table.parquet", "model=linear", "splitter=stratified", "splitter.folds=2", id="key")
    weights = {"lightgbm": 0, "mlp": 0, "linear": 0} | old.predictor.post_processing.blender.weights_
    given = f"blender.weights={json.dumps(weights)}".replace('"', "")
    blend = outfold.blend([old, new], ["tracking=none", given])
    assert blend.oof["linear"].equals(new.oof["linear"]) and blend.oof["mlp"].equals(old.oof["mlp"])
    assert_scores_as_released(outfold.load(blend.folder))


@pytest.mark.parametrize("version", FORMATS)
def test_a_released_holdout_is_scored(version):
    assert np.isfinite(outfold.evaluate_holdout(fixture(version, "refit"))["mse"])


@pytest.mark.parametrize("version", FORMATS)
def test_a_users_class_is_not_imported_without_trust(version, monkeypatch):
    fixture(version, "users_parts")
    monkeypatch.delitem(sys.modules, "saved_parts", raising=False)
    state = Path("run/model/state.json")
    state.write_text(json.dumps(json.loads(state.read_text()) | {"foreign": []}))
    with pytest.raises(outfold.UserError, match=r"trust=\[saved_parts\."):
        outfold.predict("run", "input.parquet")
    assert "saved_parts" not in sys.modules


def test_new_defaults_in_the_code_change_no_saved_model(monkeypatch):
    run = fixture(1, "forecast")
    for tag, name in [
        ("model.arima", "max_root"),
        ("model.seq2seq", "encoder_width"),
        ("soft_scaler", "gain"),
    ]:
        monkeypatch.setattr(pkgutil.resolve_name(parts.PARTS[tag]), name, 0)
    assert_scores_as_released(run)


@pytest.mark.parametrize("version", FORMATS)
def test_a_class_can_move_and_its_attributes_be_renamed(version, monkeypatch):
    Path("moved_here.py").write_text(
        "from outfold.models.linear import Linear\n"
        "class Ridge(Linear):\n"
        "    coefficients_ = property(lambda self: self.betas_)\n"
    )
    monkeypatch.syspath_prepend(".")
    monkeypatch.setitem(parts.MOVED, "outfold.models.linear.Linear", "moved_here.Ridge")
    monkeypatch.setitem(parts.PARTS, "model.linear", "moved_here.Ridge")
    later = [
        ("model.linear", upgrades.rename("coefficients_", "betas_")),
        ("model", upgrades.add("lookback", (1, 2))),
        ("config.yaml", upgrades.add("dataset.new_key", True)),
        ("config.yaml", upgrades.add("model.mlp.new_key", True)),
        ("config.yaml", upgrades.rename("model.linear.max_cells", "cells")),
    ]
    monkeypatch.setattr(upgrades, "UPGRADES", [*upgrades.UPGRADES, *later])
    fixture(version, "seed_search")
    run = outfold.load("run", ["moved_here.Ridge"])
    assert_scores_as_released(run)
    (model,) = run.predictor.ensembles[0].members[0].models["linear"]
    assert (type(model).__name__, model.lookback) == ("Ridge", (1, 2))
    assert run.config["dataset"]["new_key"] and list(run.config["model"]) == ["linear"]
    assert run.config["model"]["linear"]["_target_"] == "moved_here.Ridge"
    assert run.config["model"]["linear"]["cells"]


def test_an_upgrade_is_applied_once_and_a_later_version_is_refused(monkeypatch):
    column = pkgutil.resolve_name(parts.PARTS["column"])("a", "b")
    storage.save(column, Path("before"))
    with monkeypatch.context() as patch:
        marking = ("column", lambda state: state.update(name=state["name"] + "!"))
        patch.setattr(upgrades, "UPGRADES", [*upgrades.UPGRADES, marking])
        storage.save(storage.load(Path("before")), Path("after"))
        assert storage.load(Path("after")).name == "a!"
    with pytest.raises(outfold.UserError, match=r"of column.*Upgrade outfold"):
        storage.load(Path("after"))


def test_every_built_in_part_has_a_tag():
    for module in pkgutil.walk_packages(outfold.__path__, "outfold."):
        if module.name.startswith(parts.OWN_PACKAGES):
            importlib.import_module(module.name)
    waiting = [pkgutil.resolve_name(parts.PARTS[tag]) for tag in BASES]
    for kind in waiting:
        assert parts.tag_of(kind), f"add {parts.path_of(kind)} to PARTS"
        waiting += [each for each in kind.__subclasses__() if each.__module__.startswith("outfold.")]
    for tag, path in parts.PARTS.items():
        assert parts.tag_of(pkgutil.resolve_name(path)) == tag
    assert set(upgrades.versions()) <= {*parts.PARTS, "run.json", "config.yaml"}


def test_every_part_has_a_fixture_in_the_current_format():
    covered, now = set(), upgrades.versions()
    for archive in FIXTURES.glob(f"format_{storage.FORMAT}/*.zip"):
        for state in states_in(archive):
            for node in objects_in(state["value"]):
                assert not node.get("class", "").startswith("outfold."), f"add {node['class']} to PARTS"
                tags = parts.inherited_tags(class_of(node))
                covered |= {tag for tag in tags if state["versions"].get(tag) == now.get(tag)}
    assert not set(parts.PARTS) - covered, "add a case to scripts/make_fixtures.py, and run it"


def test_a_fitted_part_saves_no_auto():
    unresolved = {
        (node.get("part", node.get("class")), name)
        for archive in FIXTURES.glob(f"format_{storage.FORMAT}/*.zip")
        for state in states_in(archive)
        for node in objects_in(state["value"])
        for name, value in node["state"].items()
        if value == "auto" and any(each.endswith("_") for each in node["state"])
    }
    assert not unresolved
