import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import outfold

QUICK = ["tracking=none", "engine.cores=1"]
TABLE = ["dataset=file", "dataset.path=my table.csv", "dataset.target=y", "model=linear", *QUICK]


@pytest.fixture(autouse=True)
def table(in_own_folder, make_table):
    make_table(300).assign(shop=np.arange(300) // 6).to_csv("my table.csv", index=False)


def search(cli, *words):
    printed = cli("seed-search", *TABLE, "screen=500", "hydra.run.dir=winner", *words)
    return printed, outfold.load("winner"), json.loads(Path("winner/seeds.json").read_text())


def trained_again(cli, printed):
    cli(*shlex.split(printed.partition("again: outfold ")[2].splitlines()[0]), *QUICK, "hydra.run.dir=again")
    return outfold.load("again")


def test_the_winner_is_a_run_that_train_makes_again(cli):
    printed, run, check = search(cli, "refit=true")
    assert "kept 5, trained on 5" in printed and "typical seed" in printed
    assert run.value == check["winner"]["mcc"]
    assert run.metrics["mcc_best_seed"] == max(each["claimed"] for each in check["scores"])
    assert any("partly luck" in note for note in run.info.notes)
    assert len(run.predictor.ensembles[0].members) == 5
    folds = KFold(5, shuffle=True, random_state=check["scores"][0]["seed"]).split(run.oof)
    assert all((run.oof["fold"][valid] == number).all() for number, (_, valid) in enumerate(folds))
    pd.testing.assert_frame_equal(trained_again(cli, printed).oof, run.oof)
    again = outfold.evaluate_holdout(run)
    assert again["mcc"] == check["winner"]["mcc"] == check["scores"][0]["held_out"] and again["looks"] == 2


@pytest.mark.slow
def test_it_keeps_groups_whole_and_leaves_the_users_holdout_alone(cli):
    words = ["dataset.group=shop", "dataset.holdout=0.2", "holdout=0.25", "metric=log_loss", "trials=3"]
    printed, run, check = search(cli, *words)
    assert (len(run.oof), check["rows"], len(check["scores"])) == (180, 60, 3)
    assert run.metrics["log_loss_best_seed"] == min(each["claimed"] for each in check["scores"])
    assert run.oof.groupby(run.oof["row"] // 6)["fold"].nunique().max() == 1
    pd.testing.assert_frame_equal(trained_again(cli, printed).oof, run.oof)

    cli("train", *TABLE, "dataset.group=shop", "dataset.holdout=0.2", "hydra.run.dir=usual")
    frame, allowed = pd.read_csv("my table.csv"), outfold.load("usual").oof["row"]
    frame.loc[~frame.index.isin(allowed), "y"] ^= 1
    frame.to_csv("my table.csv", index=False)
    assert search(cli, *words, "overwrite=true")[2] == check


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("dataset.time=shop", "no seed to search"),
        ("keep=2", "share between 0 and 1"),
        ("holdout=null", "share between 0 and 1"),
        ("screen=many", "whole number"),
        ("seconds=soon", "must be a number"),
    ],
)
def test_mistakes_are_named(cli, word, message):
    assert message in cli("seed-search", *TABLE, word, code=1)
