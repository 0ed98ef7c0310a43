import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import outfold
from outfold.config.arguments import words_and_frame

QUICK = ["tracking=none", "engine.cores=1"]
SMALL = ["features=raw", "splitter.folds=2"]


@pytest.mark.slow
def test_the_studies_work_on_a_data_frame(train, make_table):
    frame = make_table(300)
    good, blind = train(frame, "model=linear"), train(frame, ignore=["a", "b"])
    assert outfold.compare([good, blind.folder]).comparison.standings[1].difference.verdict == "worse"
    assert outfold.blend([good, blind], ["tracking=none"]).value == pytest.approx(good.value, abs=0.05)
    assert outfold.explain(good, ["rows=20"], frame=frame).summary.index[0] == "a"
    assert len(outfold.tune(frame, [*QUICK, "model=lightgbm", "trials=2"], target="y").trials) == 2
    assert (
        outfold.seed_search(frame, [*QUICK, "model=linear", "screen=300", "trials=2"], target="y").kept == 3
    )
    assert outfold.analyze(years=2).tables
    assert outfold.audit(frame.assign(answer=frame["y"]), target="y").leaks


def test_every_way_to_give_a_table_and_its_target_trains_the_same_model(make_table):
    frame = make_table(200).drop(columns="colour")
    X, y = frame.drop(columns="y"), frame["y"]
    named = outfold.train(frame, "y", [*QUICK, *SMALL, "model=linear", "metric=auc"])
    keys = {"model": "linear", "metric": "auc", "tracking": None, "overrides": ["engine.cores=1", *SMALL]}
    for table, target in (pl.from_pandas(X), pl.from_pandas(y)), (X.to_numpy(), y.tolist()):
        run = outfold.train(table, target, **keys)
        assert run.oof["blend"].equals(named.oof["blend"]) and run.info.metric_name == "auc"
    expected = named.predict(X)
    assert run.predict(X.to_numpy()).equals(expected) and named.predict(X.to_numpy()).equals(expected)
    with pytest.warns(UserWarning, match="left their training range") as caught:
        outfold.predict(named, X + 100)
    assert caught[0].filename == __file__
    assert outfold.predict(named.folder, pa.table(X)).equals(expected)
    assert outfold.evaluate(run, X.to_numpy(), True, y=y) == outfold.evaluate(
        named, pl.from_pandas(frame), True
    )
    assert outfold.explain(run, frame=X.to_numpy(), y=y, rows=10).summary.index[0] == "0"


def test_what_comes_second_is_told_by_its_form():
    frame = pd.DataFrame({"a": [1, 2], "a=b": [0, 1]})

    def words(second, **keys):
        return words_and_frame("train", frame, second, (), keys)[0][1:]

    assert words("model=linear") == words(["model=linear"]) == words(None, model="linear") == ["model=linear"]
    assert words("a=b") == words(frame["a=b"]) == ["dataset.target='a=b'"]
    assert words([">=50K", "<50K"], group=np.array([7, 7])) == [
        "dataset.group='group'",
        "dataset.target='target'",
    ]
    assert words(None, features=24, rows=9) == ["dataset.features=24", "dataset.rows=9"]
    assert words(None, features=["raw", "ranks"], seeds=[1]) == ["features=[raw,ranks]", "seeds=[1]"]
    assert list(frame) == ["a", "a=b"]


@pytest.mark.parametrize(
    ("arguments", "keys", "message"),
    [
        (("my.csv", [0, 1]), {}, "need a table in memory"),
        (({"y": [0, 1]}, "y"), {"target": "y"}, "given twice"),
        (({"y": [0, 1]}, pd.Series([1, 0], name="y")), {}, "give the answer away"),
        (({"y": [0, 1]}, "y"), {"model": object()}, "name of a file in conf/model"),
        (({"y": [0, 1]}, "y"), {"grup": "g"}, "dataset.group"),
    ],
)
def test_a_mistake_in_the_arguments_is_named(arguments, keys, message):
    with pytest.raises(outfold.UserError, match=message):
        outfold.train(*arguments, **keys)


def test_out_of_fold_rows_keep_their_index_and_several_ids(train, make_table):
    frame = make_table(200).assign(shop=[f"0{at % 7}" for at in range(200)], item=np.arange(200) // 7)
    frame.index = [f"r{at}" for at in np.random.default_rng(0).permutation(200)]
    frame.loc[frame.index[::10], "y"] = np.nan
    runs = [train(frame, "model=linear", *SMALL, id=["shop", "item"], ignore=each) for each in ([], ["b"])]
    for run in (outfold.load(runs[0].folder), outfold.blend(runs, tracking=None)):
        columns = ["shop", "item", "y"]
        pd.testing.assert_frame_equal(run.oof[columns], frame.dropna(subset="y")[columns], check_dtype=False)
    assert not {"shop", "item"} & set(run.predictor.schema.inputs)
    frame.to_csv("new.csv", index=False)
    assert (
        run.predict("new.csv")[["shop", "item"]].values.tolist()
        == frame[["shop", "item"]].astype(str).values.tolist()
    )


def test_a_dated_panel_keeps_its_two_level_index_and_is_compared_on_shared_times(train, make_table):
    levels = [pd.date_range("2024-01-01", periods=60), list("vwxyz")]
    frame = make_table(300, "regression").set_axis(
        pd.MultiIndex.from_product(levels, names=["time", "series"])
    )
    roles = {"time": "time", "series": "series", "horizon": 1}
    runs = [train(each, "model=linear", *SMALL, **roles) for each in (frame, frame[:275])]
    assert runs[0].oof["y"].equals(frame["y"].tail(len(runs[0].oof)))
    assert outfold.compare(runs).comparison.shared.count > 0


def test_an_index_that_parquet_cannot_hold_is_kept_as_text(train, make_table):
    frame = make_table(100).set_axis(["first", *range(99)])
    assert list(train(frame, "model=linear", *SMALL).oof.index[:2]) == ["first", "0"]
