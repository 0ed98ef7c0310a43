"""What format 1 spelt into strings, scores and the general roles."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import outfold
from outfold.data.table import Column
from outfold.forecast.arrays import array_column
from outfold.forecast.futures.columns import FuturesRoles
from outfold.runs import storage


@pytest.fixture
def released():
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format_1" / "forecast.zip")
    return Path("run")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("lag 3", array_column("window", "volume lag", -3, "window")),
        ("history 0", array_column("history", "volume history", 0, "history")),
        ("ahead 2", array_column("ahead", "weekday at step", 2, "calendar")),
        ("level", Column("volume base", "history", "level", sequence="volume history")),
        ("slice mean", Column("a slice mean", "a", "slice mean")),
    ],
)
def test_a_columns_kind_becomes_its_place_in_an_array(kind, expected):
    storage.save(None, Path("saved"))
    column = {"name": expected.name, "block": expected.block, "kind": kind, "categories": 0}
    old = {"versions": {}, "value": {"class": "outfold.data.table.Column", "state": column}}
    state = Path("saved/state.json")
    state.write_text(json.dumps(json.loads(state.read_text()) | old))
    assert storage.load(Path("saved")) == expected


def test_the_bounds_leave_the_score(released):
    run = outfold.load(released)
    found = {"blend": run.validation.score} | run.validation.bounds
    for name in "blend", "low", "high":
        np.testing.assert_array_equal(found[name], run.oof.filter(regex=f"^{name}_"))


def test_a_named_margin_is_kept(released):
    state = released / "model" / "state.json"
    state.write_text(state.read_text().replace('"margin": null', '"margin": "margin"', 1))
    roles = outfold.load(released).predictor.schema.roles
    assert isinstance(roles, FuturesRoles) and roles.margin == "margin"
