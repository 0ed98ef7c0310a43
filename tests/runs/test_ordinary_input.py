import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outfold
from outfold import UserError
from outfold.config.composing import compose
from outfold.config.overrides import as_override
from outfold.data.files import ColumnFormat, ReadOptions
from outfold.data.roles import Roles
from outfold.data.schema import Schema, load_table

QUICK = ["model=linear", "splitter.folds=2"]
FORECAST = ["experiment=futures", "model=[last,linear]", "splitter.folds=2"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def sales(times):
    return pd.DataFrame({"t": times, "y": np.random.default_rng(0).poisson(50, len(times))})


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin"])
def test_date_features_are_local(zone):
    days = pd.date_range("2024-03-25", periods=14, tz=zone)
    zoned, plain = (
        load_table(sales(each), Roles(("y",)), ReadOptions())[0] for each in (days, days.tz_localize(None))
    )
    np.testing.assert_array_equal(zoned.features.values, plain.features.values)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin"])
def test_forecasts_fall_on_local_weekdays_across_a_clock_change(train, cli, zone):
    days = pd.bdate_range(end="2024-04-04", periods=205, tz=zone)
    sales(days[:-5]).to_csv("t.csv", index=False)
    run = train("t.csv", *FORECAST, time="t")
    cli("predict", f"run={run.folder}", "input=t.csv", "output=f.csv")
    assert pd.read_csv("f.csv")["date"].tolist() == days[-5:].astype(str).tolist()
    assert outfold.predict(run, sales(days), since="2024-04-01")["origin"].min() == days[-4]
    plain = train(sales(days[:-5].tz_localize(None)), *FORECAST, time="t")
    assert run.value == plain.value


def test_hourly_forecasts_pass_through_the_repeated_hour(train):
    hours = pd.date_range(end="2024-10-27 09:00", periods=200, freq="h", tz="Europe/Berlin")
    run = train(sales(hours[:-10]), *FORECAST, time="t")
    for end in -10, -5:
        assert run.predict(sales(hours[:end]))["date"].tolist() == hours[end:][:5].tolist()


def test_a_holdout_date_is_a_local_day(train, make_table):
    frame = make_table(200).assign(t=pd.date_range("2024-01-01", periods=200, tz="Asia/Tokyo"))
    run = train(frame, *QUICK, time="t", horizon=0, holdout="2024-06-01")
    assert outfold.evaluate_holdout(run, frame)["rows"] == (frame["t"].dt.month >= 6).sum()
    with pytest.raises(UserError, match=r"1 rows have 't' at or before 2024-05-31 00:00:00\+09:00"):
        run.predict(frame[151:])


@pytest.mark.parametrize("kind", ["plain", "dated", "sliced"])
def test_an_empty_row_has_its_row_in_the_output(train, make_table, cli, kind):
    frame = make_table(210).assign(t=np.arange(210) // 5, key=[f"k{row}" for row in range(210)])
    roles = {"plain": {}, "dated": {"time": "t"}, "sliced": {"slice": "t"}}[kind]
    run = train(frame[:200], *QUICK, *["features=slices"] * (kind == "sliced"), id="key", **roles)
    lines = frame[200:].to_csv(index=False).splitlines()
    Path("new.csv").write_text("\n".join([*lines[:4], "," * 7, "", " ", *lines[4:]]))
    cli("predict", f"run={run.folder}", "input=new.csv", "output=s.csv")
    scores, expected = pd.read_csv("s.csv"), run.predict(frame[200:])
    assert len(scores) == 11 and scores.drop(3)["key"].tolist() == expected["key"].tolist()
    np.testing.assert_allclose(scores.drop(3)["score"], expected["score"], rtol=1e-6)


def test_an_empty_line_is_a_row_where_there_is_one_column(train, make_table):
    run = train(make_table(100)[["a", "y"]], *QUICK)
    Path("new.csv").write_text('a\n1\n\n""\n2\n')
    assert run.predict("new.csv").equals(run.predict(pd.DataFrame({"a": [1, None, None, 2]})))


def test_a_file_with_no_header_trains_and_predicts(train, make_table):
    make_table(100).to_csv("t.csv", header=False, index=False)
    with pytest.raises(UserError, match=r"dataset\.header=false"):
        train("t.csv", *QUICK)
    run = train("t.csv", *QUICK, "dataset.header=false", target="column_6")
    assert len(run.oof) == len(run.predict("t.csv")) == 100


def test_without_a_header_no_column_may_be_left_out(train, make_table):
    frame = make_table(100)[["y", "a", "b", "d"]]
    frame.to_csv("t.csv", header=False, index=False)
    frame.drop(columns="y").to_csv("new.csv", header=False, index=False)
    run = train("t.csv", *QUICK, header=False, target="column_1", ignore=["column_4"])
    with pytest.raises(UserError, match="every column in its place"):
        run.predict("new.csv")


def test_a_table_is_read_again_as_its_run_read_it():
    """A saved schema with no zone, shift or time of day, as those of format 1 are."""
    times = pd.date_range("2024-01-01", periods=4, tz="Asia/Tokyo")
    frame = pd.DataFrame({"t": times, "day": range(20180128, 20180132), "at": "14:35", "g": "01", "y": 1})
    formats = {"t": "date", "day": "number", "at": "text", "g": "number", "y": "number"}
    roles, formats = Roles(("y",), "g", "t"), {name: ColumnFormat(kind) for name, kind in formats.items()}
    saved = Schema(roles, ReadOptions(), formats, ("day", "at"), {"at": ("14:35",)})
    table = load_table(frame, roles, ReadOptions(), saved)[0]
    assert table.frame.iloc[0].to_dict() == {"y": 1, "g": 1, "t": pd.Timestamp("2023-12-31 15:00")}
    np.testing.assert_array_equal(table.features.values.T, np.float32([frame["day"], [0] * 4]))


def test_times_of_day_are_classes_as_a_target_and_no_time_role(train, make_table):
    frame = make_table(100).assign(at=lambda rows: rows["y"].map({0: "09:00", 1: "17:30"}))
    assert set(train(frame.drop(columns="y"), *QUICK, target="at").oof["prediction"]) == {"09:00", "17:30"}
    with pytest.raises(UserError, match="whose order is unknown"):
        train(frame, *QUICK, time="at")


@pytest.mark.parametrize("text", ["t${z}", r"a\${b}", r"\\${", "${oc.env:HOME}", "1e3", "it's ${x}\\"])
def test_text_from_python_stays_text(text):
    assert compose("train", [as_override("dataset.target", text)]).config["dataset"]["target"] == text


@pytest.mark.parametrize("text", ["2024_01_15", "007", "1e3", "true", "1.10", "+1"])
def test_names_that_look_like_numbers_stay_as_typed(text):
    config = compose("train", [f"name={text}", f"dataset.id={text}", f"dataset.ignore=[a,{text}]"]).config
    assert [config["name"], config["dataset"]["id"], config["dataset"]["ignore"][1]] == [text] * 3


def test_swept_names_stay_as_typed(cli, make_table):
    make_table(100).rename(columns={"a": "1e3", "b": "true"}).to_csv("t.csv", index=False)
    words = ["dataset=file", "dataset.path=t.csv", "dataset.target=y", "tracking=none", "engine.cores=1"]
    cli("train", "-m", *words, *QUICK, "dataset.id=1e3,true", "hydra.sweep.dir=sweep")
    assert [outfold.load(f"sweep/{job}").oof.columns[2] for job in (0, 1)] == ["1e3", "true"]


def test_a_target_with_a_dollar_and_accented_labels_trains(train, make_table):
    frame = make_table(100)
    frame["t${z}"] = frame.pop("y").map({0: "-ve", 1: "élevé"})
    run = train(frame, *QUICK, "name=2024_01_15", target="t${z}")
    assert run.info.name == "2024_01_15" and set(run.predict(frame)["prediction"]) == {"-ve", "élevé"}


def test_a_csv_request_to_the_served_model_scores_as_predict_does(train, make_table):
    import mlflow.pyfunc
    from mlflow.pyfunc.scoring_server import invocations

    from outfold.tracking.model_spec import copy_model
    from outfold.tracking.serving import save_pyfunc

    frame = make_table(200).assign(id=[f"{row:04}" for row in range(200)])
    frame = frame.assign(
        zip=frame["y"].map({0: "01234", 1: "98765"}), colour=frame["colour"].replace("red", "None")
    )
    frame.to_csv("t.csv", index=False)
    run = train("t.csv", *QUICK, id="id", categorical=["zip"])
    save_pyfunc(Path("copy"), copy_model(run, run.folder / "model", Path("copy")), Path("served"))
    model = mlflow.pyfunc.load_model("served")
    reply = invocations(Path("t.csv").read_bytes(), "text/csv", model, model.metadata.get_input_schema())
    served = pd.DataFrame(json.loads(reply.response)["predictions"])
    pd.testing.assert_frame_equal(served, run.predict("t.csv"), check_dtype=False)
    assert served["id"][1] == "0001"
