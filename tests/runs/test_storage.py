import collections
import datetime
import enum
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from torch import nn

import outfold
from outfold import UserError
from outfold.runs import storage
from outfold.studies.recording import without_plumbing

Point = collections.namedtuple("Point", "x y")
Side = enum.IntEnum("Side", "BUY SELL")
DAYS = pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin")
FRAME = pd.DataFrame(
    {
        "number": [1.5, np.nan, 3],
        0: pd.array([1, None, 3], "Int64"),
        "word": ["a", None, "c"],
        "mixed": [1, "b", (2, 3)],
        "band": pd.cut([1, 2, 3], 2),
        "code": pd.Categorical([3, 1, 3], ordered=True),
        "day": DAYS,
        "naive": DAYS.tz_localize(None),
    },
    index=[7, 7, 2],
)


def reloaded(value):
    storage.save(value, Path("saved"))
    return storage.load(Path("saved"), storage.TRUST_ALL)


@pytest.mark.parametrize(
    "value",
    [
        {1, "a", (2, 3)},
        frozenset({1}),
        collections.OrderedDict(b=1, a=2),
        collections.Counter("aab"),
        collections.defaultdict(float, a=1.0),
        DAYS[0],
        pd.Timedelta(days=1),
        datetime.date(2024, 1, 2),
        np.datetime64("2024-01-02T03", "ns"),
        Path("a/b"),
        range(3),
        np.log1p,
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_equal_and_of_its_type(value):
    found = reloaded(value)
    assert found == value and type(found) is type(value)


def test_named_tuples_and_enums_keep_their_classes(monkeypatch):
    monkeypatch.setitem(sys.modules, "held_types", SimpleNamespace(Point=Point, Side=Side))
    for kind in (Point, Side):
        monkeypatch.setattr(kind, "__module__", "held_types")
    point, side = reloaded([Point(1, 2), Side.SELL])
    assert point.y == 2 and side is Side.SELL


@pytest.mark.parametrize(
    "array",
    [
        np.array([[1, "a"], [None, (1, 2)]], object),
        np.array(["a", "bc"]),
        np.array(["2024-01-02"], "M8[D]"),
        np.array([1j]),
        np.ma.masked_invalid([1, np.nan]),
        np.zeros((0, 3), np.float32),
    ],
    ids=lambda array: str(array.dtype),
)
def test_an_array_of_any_type_comes_back(array):
    found = reloaded(array)
    assert (type(found), found.dtype, found.shape) == (type(array), array.dtype, array.shape)
    assert found.tolist() == array.tolist() and found.flags.writeable


def test_a_sparse_matrix_comes_back():
    assert (reloaded(scipy.sparse.csr_matrix(np.eye(3))).toarray() == np.eye(3)).all()


def test_pandas_objects_come_back_whole_and_need_no_trust():
    by_two = FRAME.groupby(["word", "day"])["number"].mean()
    storage.save([FRAME, FRAME[[]], by_two, FRAME.set_index("band")["code"]], Path("saved"))
    frame, empty, grouped, banded = storage.load(Path("saved"))
    pd.testing.assert_frame_equal(frame, FRAME)
    pd.testing.assert_frame_equal(empty, FRAME[[]])
    pd.testing.assert_series_equal(grouped, by_two)
    pd.testing.assert_series_equal(banded, FRAME.set_index("band")["code"])


def test_tensors_and_modules_come_back_whole():
    module = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.GRU(4, 2))
    module(inputs := torch.randn(8, 3))
    found, half = reloaded([module.eval(), inputs.bfloat16()])
    assert torch.equal(found(inputs)[0], module(inputs)[0]) and torch.equal(half, inputs.bfloat16())
    with pytest.raises(UserError, match=r"trust=\[.*torch\.nn\.modules\.linear\.Linear"):
        storage.load(Path("saved"))


def test_what_cannot_be_saved_is_refused():
    class Local:
        pass

    loop = SimpleNamespace()
    loop.again = loop
    for value, named in [
        (pd.Series(pd.arrays.SparseArray([1])), "SparseArray"),
        (Local(), "Local"),
        (loop, "refers back"),
    ]:
        with pytest.raises(UserError, match=f"{named}.*cannot be saved"):
            reloaded(value)


def read_everything(folder):
    run = outfold.load(folder)
    return run.config, run.oof, run.validation, run.predictor, run.fold_models


def test_any_damaged_file_gives_one_message(train, make_table):
    folder = train(make_table(100), "refit=true", "splitter.folds=2", "features=raw").folder
    for path in [each for each in folder.rglob("*.*") if each.suffix != ".html"]:
        whole = path.read_bytes()
        damages = [b"", whole[: len(whole) // 2], b"\0" * len(whole), b"[1]"]
        if path.suffix in (".bin", ".safetensors"):
            damages.append(whole[:-1] + bytes([whole[-1] ^ 1]))
        for damaged in damages:
            path.write_bytes(damaged)
            with pytest.raises(UserError, match=r"^[^\n]* is damaged or incomplete [^\n]*$"):
                read_everything(folder)
        path.write_bytes(whole)
    (folder / "fold_models").rename("elsewhere")
    with pytest.raises(UserError, match="fold_models is damaged or incomplete"):
        read_everything(folder)


def test_a_config_that_is_cut_between_lines_is_not_taken_as_whole(train, make_table):
    run = train(make_table(100), "model=linear", "features=raw")
    whole, path = without_plumbing(run.config), run.folder / "config.yaml"
    lines, refused = path.read_text().splitlines(keepends=True), 0
    for count in range(len(lines)):
        path.write_text("".join(lines[:count]))
        try:
            assert without_plumbing(outfold.load(run.folder).config) == whole
        except UserError as error:
            refused += "config.yaml is damaged" in str(error)
    assert refused > 0.9 * len(lines)
