import re
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from outfold.report.run_report import write_report

SCRIPT = "<script>alert(1)</script>"


def page_of(run):
    html = (run.folder / "report.html").read_text("utf-8")
    assert "could not be drawn" not in html
    assert not re.search(r'<script|<link|<img|src=|https?://|staging|="(?!data:)[^"]*nan', html)
    return html


def titles(html):
    return set(re.findall("<h3>(.*?)</h3>", html))


def test_binary_page_has_every_picture(make_table, train):
    frame = make_table(600).rename(columns={"a": "成交量", "b": SCRIPT})
    frame = frame.assign(twin=frame["成交量"] + frame["d"] / 9, pal=frame[SCRIPT] + frame["d"] / 9)
    frame = frame.assign(day=np.arange(600) // 5, w=np.arange(600) % 7 + 1.0)
    words = ["model=[lightgbm,linear]", "features=blocks", "features.blocks.count=3", "seeds=[0,1]"]
    run = train(frame, *words, "splitter.folds=2", time="day", weight="w")
    html = page_of(run)
    assert titles(html) >= {
        *("MCC against threshold", "Confusion matrix", "Calibration", "Folds × seeds", "lightgbm"),
        *("Blend weights", "Rank correlation of the models", "Feature blocks", "Row weights"),
        *("The score over time", "Where the time went"),
    }
    assert "成交量" in html and "&lt;script&gt;" in html
    assert f"<b>{run.value:.4g}</b>" in html and "beats chance" in html
    shown = re.findall(r">(\d+)</text>", html.split("Confusion matrix")[1].split("</svg>")[0])[-4:]
    assert list(map(int, shown)) == confusion_matrix(run.oof["y"], run.oof["prediction"]).ravel().tolist()


def test_regression_page(make_table, train):
    html = page_of(train(make_table(task="regression"), "splitter.folds=2"))
    assert (
        titles(html) >= {"Actual against predicted", "Residuals"} and "of the target&#39;s variance" in html
    )


def test_a_hundred_classes(train):
    labels = np.arange(600) % 100
    frame = pd.DataFrame(
        {"x": labels + np.random.default_rng(0).random(600), "y": [f"类 {n}" for n in labels]}
    )
    html = page_of(train(frame, "model=linear", "splitter.folds=2"))
    assert "Classes, hardest first" in html and len(html) < 200_000


def test_constant_scores_in_one_fold(train):
    frame = pd.DataFrame({"x": 1.0, "day": np.arange(200), "y": np.arange(200) % 2})
    assert "no better than chance" in page_of(train(frame, "splitter.folds=1", time="day"))


def test_a_part_that_fails_is_named_and_the_rest_is_drawn(make_table, train):
    run = train(make_table(200), "splitter.folds=2")
    write_report(replace(run, info=replace(run.info, seconds={"fits": "unknown"})))
    html = (run.folder / "report.html").read_text("utf-8")
    assert "could not be drawn" in html and "Confusion matrix" in html


def test_a_panel_with_overrides_shows_both(make_table, train):
    frame = make_table(600, "regression").assign(day=np.arange(600) // 10, stock=np.arange(600) % 10)
    words = ["experiment=tails", "dataset=file", "model=linear", "splitter.folds=2"]
    html = page_of(train(frame, *words, time="day", series="stock"))
    assert "Rank IC over time" in titles(html) and "Overriding the top rows takes mse from" in html
