import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

import outfold
from outfold import UserError
from outfold.runs import predictor


def test_columns_are_matched_by_name(train, make_table):
    run, new = train(make_table()), make_table(30, seed=1).set_axis(range(70, 100))
    expected = run.predict(new)
    assert list(expected.index) == list(new.index)
    assert run.predict(new[new.columns[::-1]].assign(extra="?", y="?")).equals(expected)
    assert run.predict(new.rename(columns=str.upper).assign(COLOUR=new["colour"].str.title())).equals(
        expected
    )
    with pytest.raises(UserError, match="lacks 'a'"):
        run.predict(new.drop(columns="a"))


def test_an_unseen_category_borrows_no_code(train, make_table):
    run, row = train(make_table(), "model=[lightgbm,xgboost,linear]"), make_table(1, seed=1)
    score = {
        word: run.predict(row.assign(colour=word))["score"].item() for word in ("red", "blue", "new", None)
    }
    assert score["new"] == score[None] not in (score["red"], score["blue"])


def test_a_moved_model_scores_the_same_in_a_new_process(train, make_table):
    run, new = train(make_table()), make_table(200, seed=1)
    new.to_csv("new.csv", index=False)
    shutil.copytree(run.folder / "model", "moved")
    expected = run.predict(new)
    shutil.rmtree("outputs")
    command = [
        Path(sys.executable).with_name("outfold"),
        "predict",
        "run=moved",
        "input=new.csv",
        "output=s.csv",
    ]
    subprocess.run(command, check=True)
    scores = pd.read_csv("s.csv")
    assert scores["score"].to_numpy() == pytest.approx(expected["score"], abs=1e-9)
    assert list(scores["prediction"]) == list(scores["score"] > run.metrics["threshold"])


def test_saved_boosters_keep_the_best_round(train, make_table):
    run = train(make_table(), "model=[lightgbm,xgboost]", "splitter.folds=2")
    for fit in outfold.load(run.folder).validation.fits:
        booster = (
            outfold.load(run.folder).predictor.ensembles[0].members[fit.fold].models[fit.model][0]._booster
        )
        kept = booster.num_trees() if fit.model == "lightgbm" else booster.num_boosted_rounds()
        waited = fit.curve[fit.curve[:, 0] <= kept + run.config["model"][fit.model]["patience"]]
        assert kept == waited[np.argmin(waited[:, 1]), 0] < waited[-1, 0]


def test_odd_names_and_ids_come_back_intact(make_table, cli):
    names = {"a": "unit price", "b": "unit_price", "c": "x[0]", "d": "p:q", "colour": "größe", "y": "血糖"}
    frame = make_table(120).rename(columns=names).assign(key=["=1+1", "007", *map(str, range(118))])
    frame.to_csv("a=b, c.csv", index=False)
    roles = ["dataset.path=a=b, c.csv", "dataset.target=血糖", "dataset.id=key", "dataset.ignore=[größe,p:q]"]
    cli(
        "train",
        "dataset=file",
        *roles,
        "model=[lightgbm,xgboost]",
        "hydra.run.dir=my run",
        "tracking=none",
        "engine.cores=1",
    )
    for output in ("s.parquet", "s.csv"):
        cli("predict", "run=my run", "input=a=b, c.csv", f"output={output}")
    assert (
        list(pd.read_parquet("s.parquet")["key"])
        == list(frame["key"])
        == list(outfold.load("my run").oof["key"])
    )
    assert not any(line.lstrip('"').startswith("=") for line in Path("s.csv").read_text().splitlines())
    assert outfold.load("my run").predictor.schema.inputs == ("unit price", "unit_price", "x[0]")


def test_a_file_in_pieces_scores_as_it_does_whole(train, make_table, monkeypatch):
    run, new = train(make_table()), make_table(100, seed=1)
    new.to_csv("new.csv", index=False)
    monkeypatch.setattr(predictor, "_BATCH_CELLS", 150)
    assert len(list(run.predictor.predict_batches("new.csv", False, None))) > 2
    pd.testing.assert_frame_equal(run.predict("new.csv"), run.predict(new))


def test_a_failed_predict_leaves_the_old_output(train, make_table, cli):
    run = train(make_table())
    make_table(9).drop(columns="b").to_csv("new.csv")
    Path("s.csv").write_text("precious")
    assert "lacks 'b'" in cli("predict", f"run={run.folder}", "input=new.csv", "output=s.csv", code=1)
    assert "would overwrite the input" in cli(
        "predict", f"run={run.folder}", "input=s.csv", "output=s.csv", code=1
    )
    assert Path("s.csv").read_text() == "precious"


def test_a_backtest_cannot_be_in_sample_by_accident(train, make_table):
    frame = make_table(300).assign(t=pd.date_range("2024-01-01", periods=300))
    run = train(frame[:250], "model=linear", time="t")
    assert len(run.predict(frame[250:])) == 50
    with pytest.raises(UserError, match="1 rows have 't' at or before 2024-09-06"):
        run.predict(frame[249:])
    with pytest.raises(UserError, match="needs 't' in every row"):
        run.predict(frame[250:].drop(columns="t"))
    assert len(run.predict(frame, in_sample=True)) == 300


def test_evaluate_scores_later_labels(train, make_table, cli):
    run, new = train(make_table()), make_table(200, seed=1)
    new.assign(y=new["y"].where(new.index >= 10)).to_csv("later.csv", index=False)
    printed = cli("evaluate", f"run={run.folder}", "input=later.csv", "output=figures.json")
    expected = matthews_corrcoef(new["y"][10:], run.predict(new)["prediction"][10:])
    assert json.loads(Path("figures.json").read_text())["mcc"] == pytest.approx(expected)
    assert f"{expected:.4f}" in printed and "10 rows with a blank target" in printed
    with pytest.raises(UserError, match="All 400 rows were trained on"):
        outfold.evaluate(run, make_table())


@pytest.mark.parametrize("holdout, roles", [(0.25, {"group": "g"}), ("2024-08-01", {"time": "t"})])
def test_the_holdout_is_the_same_for_every_run_and_its_looks_are_counted(
    train, make_table, cli, holdout, roles
):
    frame = make_table(300).assign(g=np.arange(300) // 5, t=pd.date_range("2024-01-01", periods=300))
    frame.to_csv("all.csv", index=False)
    runs = [
        train("all.csv", "model=linear", *more, holdout=holdout, **roles) for more in ([], ["features=ranks"])
    ]
    assert runs[0].info.rows_hash == runs[1].info.rows_hash
    assert "This is look 1 " in cli("evaluate", f"run={runs[0].folder}")
    figures = outfold.evaluate_holdout(runs[1])
    aside = frame[frame["t"] >= holdout] if "time" in roles else frame.drop(runs[1].oof["row"])
    assert set(aside["g"][3:]).isdisjoint(frame["g"][runs[1].oof["row"]])
    assert (figures["looks"], figures["rows"]) == (2, len(aside))
    assert figures["mcc"] == pytest.approx(
        matthews_corrcoef(aside["y"], runs[1].predict(aside)["prediction"])
    )
    frame[::-1].to_csv("all.csv", index=False)
    assert "not as it was" in cli("evaluate", f"run={runs[0].folder}", code=1)
