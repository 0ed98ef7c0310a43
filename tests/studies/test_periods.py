"""`evaluate by=month`."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_squared_error

import outfold
from outfold import UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def table(make_table):
    dates = pd.date_range("2023-10-01", "2024-04-30", tz="Asia/Tokyo").repeat(2)
    return make_table(len(dates), "regression").assign(date=dates).rename(columns={"y": "<b>sales"})


@pytest.fixture(scope="module")
def run(tmp_path_factory, train, table):
    with chdir(home := tmp_path_factory.mktemp("periods")):
        words = "model=linear", "features=raw", "splitter.folds=2", f"hydra.run.dir={home / 'run'}"
        return train(table[table["date"] < "2024"], *words, target="<b>sales", time="date", horizon=0)


def test_each_month_is_measured_and_decay_is_told(cli, run, table):
    later = table[table["date"] >= "2024"]
    later = later.assign(a=later["a"] + 8 * (later["date"] >= "2024-03"))
    later.to_parquet("later.parquet")
    printed = cli("evaluate", f"run={run.folder}", "input=later.parquet", "by=month", "output=figures.json")
    figures, predicted = json.loads(Path("figures.json").read_text()), run.predict(later)["prediction"]
    months = later.groupby(later["date"].dt.strftime("%Y-%m"))["<b>sales"]
    expected = {month: mean_squared_error(truth, predicted[truth.index]) for month, truth in months}
    assert {each["period"]: each["mse"] for each in figures["periods"]} == pytest.approx(expected)
    assert figures["trend"] == "worse" and "left their training range" in printed
    page = (run.folder / "evaluate.html").read_text()
    assert "The model has decayed" in page and "&#39;a&#39; by +" in page
    assert "&lt;b&gt;sales" in page and "later.parquet" in page and "2024-03" in page


def test_a_steady_model_is_not_said_to_decay(run, table):
    figures = outfold.evaluate(run, table, by="quarter", page="pages/steady.html")
    assert [each["period"] for each in figures["periods"]] == ["2024Q1", "2024Q2"]
    assert sum(each["rows"] for each in figures["periods"]) == figures["rows"]
    assert 'class="warning"' not in Path("pages/steady.html").read_text()


def test_predict_names_a_column_that_turned_blank(run, table):
    with pytest.warns(UserWarning, match="turned blank.*'b' in 100%"):
        outfold.predict(run.folder, table.tail(5).assign(b=np.nan))


def test_mistakes_are_named(run, table):
    for message, keys in [
        ("'month'", {"by": "monthly"}),
        ("Add by=month", {"page": "page.html"}),
        ("must end in .html", {"by": "week", "page": "my.csv"}),
    ]:
        with pytest.raises(UserError, match=message):
            outfold.evaluate(run, table, **keys)
