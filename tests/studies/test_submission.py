"""`predict like=`: a contest's own layout. And `members`."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

import outfold
from outfold import UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def runs(tmp_path_factory, make_table, train):
    words = make_table(150).replace({"y": {0: "No", 1: "Yes"}})
    tables = {"words": words, "auc": make_table(150)}
    tables |= {task: make_table(150, task) for task in ("multiclass", "regression")}
    with chdir(home := tmp_path_factory.mktemp("submission")):
        return {
            name: train(
                table.assign(key=range(150)),
                *("model=linear", "features=raw", "splitter.folds=2", f"hydra.run.dir={home / name}"),
                *["metric=auc"] * (name == "auc"),
                id=None if name == "words" else "key",  # left out, the id is a feature
            )
            for name, table in tables.items()
        }


@pytest.fixture
def test(make_table):
    return make_table(20, seed=1).drop(columns="y").assign(key=range(150, 170))


def sample_of(test, **cells):
    return pd.DataFrame({"key": test["key"].to_numpy()[::-1], **cells})


def test_the_command_keeps_the_samples_columns_rows_and_spelling(cli, runs, test):
    test.assign(key=[f"{key:05}" for key in test["key"]]).to_csv("test.csv", index=False)
    ids = [f"{key:05}" for key in test["key"][::-1][:15]]
    pd.DataFrame({"Survived": "NO", "Key": ids}).to_csv("sample.csv", index=False)
    words = "predict", f"run={runs['words'].folder}", "input=test.csv", "like=sample.csv"
    printed = cli(*words, "output=out.csv")
    expected = runs["words"].predict(test)["prediction"][::-1][:15].replace("No", "NO")
    assert pd.read_csv("out.csv", dtype=str).to_dict("list") == {"Survived": list(expected), "Key": ids}
    assert "5 rows of the input are not in the sample" in printed
    assert "overwrite the sample" in cli(*words, "output=sample.csv", code=1)


@pytest.mark.parametrize(
    "name, cell, cells, column",
    [
        ("auc", 0, "auto", "score"),
        ("auc", 0, "labels", "prediction"),
        ("words", 0.5, "auto", "score"),
        ("words", None, "auto", "prediction"),
        ("words", "Yes", "probabilities", "score"),
        ("multiclass", "low", "auto", "prediction"),
        ("regression", 0, "auto", "prediction"),
    ],
)
def test_cells_follow_the_sample_and_the_metric(runs, test, name, cell, cells, column):
    found = outfold.predict(runs[name], test, like=sample_of(test, answer=cell), cells=cells)
    assert list(found["answer"]) == list(runs[name].predict(test)[column][::-1])


def test_a_sample_of_zeros_takes_words_as_zero_and_one(runs, test):
    found = outfold.predict(runs["words"], test, like=sample_of(test, y=0))
    assert list(found["y"]) == [
        int(each == "Yes") for each in runs["words"].predict(test)["prediction"][::-1]
    ]


@pytest.mark.parametrize("prefix", ["", "Class_"])
def test_each_class_gets_its_own_column(runs, test, prefix):
    labels = ["mid", "low", "high"]
    sample = sample_of(test, **{prefix + label: 1 / 3 for label in labels})
    found, plain = outfold.predict(runs["multiclass"], test, like=sample), runs["multiclass"].predict(test)
    assert list(found) == list(sample)
    assert np.array_equal(found.iloc[:, 1:], plain[[f"score_{label}" for label in labels]][::-1])
    both = outfold.predict(runs["words"], test, like=sample_of(test, Yes=0, No=1))
    assert np.allclose(both["Yes"], runs["words"].predict(test)["score"][::-1])
    assert np.allclose(both["Yes"] + both["No"], 1)


def test_a_sample_that_only_counts_rows_takes_them_in_order(runs, test):
    sample = pd.DataFrame({"ImageId": range(1, 21), "Label": "No"})
    found = outfold.predict(runs["words"], test, like=sample)
    assert list(found["Label"]) == list(runs["words"].predict(test)["prediction"])
    with pytest.raises(UserError, match="lacks the sample's column 'ImageId'"):  # this run knows better ids
        outfold.predict(runs["auc"], test, like=sample)


def test_doubts_are_refused(runs, test):
    sample, auc = sample_of(test, y=0), runs["auc"]
    for message, run, table, like in [
        ("lacks 2 of the sample's 20 rows", auc, test[2:], sample),
        ("several rows whose 'key' is 150", auc, pd.concat([test, test[:1]]), sample),
        ("lacks the sample's column 'key'", auc, test.drop(columns="key"), sample),
        ("not clear which", auc, test, sample_of(test, p=0, q=0)),
        ("has no rows", auc, test, sample[:0]),
        ("no metric to tell", auc.folder / "model", test, sample),
        ("not among the labels", runs["multiclass"], test, sample),
    ]:
        with pytest.raises(UserError, match=message):
            outfold.predict(run, table, like=like)
    with pytest.raises(UserError, match="Unset members"):
        outfold.predict(auc, test, like=sample, members=True)


def test_members_are_the_scores_that_the_models_give_alone(train, make_table, test):
    table, quick = make_table(150, "regression"), ["splitter.folds=2", "features=raw"]
    found = outfold.predict(train(table, "model=[lightgbm,linear]", *quick), test, members=True)
    for model in ("lightgbm", "linear"):
        assert np.allclose(found[model], train(table, f"model={model}", *quick).predict(test)["prediction"])
