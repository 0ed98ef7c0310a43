import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score


@pytest.fixture(scope="module")
def runs(tmp_path_factory, make_table, train):
    settings = {
        "blind": ["dataset.ignore=[a]"],
        "plain": [],
        "reseeded": ["seeds=[1,2]", "splitter.seed=1"],
        "fewer_rows": ["model=linear", "dataset.holdout=0.2"],
    }
    with chdir(home := tmp_path_factory.mktemp("compare")):
        return {
            name: train(make_table(), *words, f"hydra.run.dir={home / name}")
            for name, words in settings.items()
        }


def listed(runs, *names):
    return f"runs=[{','.join(str(runs[name].folder) for name in names)}]"


def figures(cli, *words):
    cli("compare", *words, "output=figures.json")
    return json.loads(Path("figures.json").read_text())


def test_it_shows_what_differs_and_which_is_better(cli, runs):
    ledger = runs["plain"].folder.parent / "outputs/ledger"
    printed = cli("compare", listed(runs, "blind", "plain"), f"ledger={ledger}")
    assert "dataset.ignore" in printed and "splitter" not in printed
    assert "better" in printed and "worse" not in printed
    assert "3 runs have been tried" in printed


def test_the_difference_is_that_of_the_out_of_fold_predictions(cli, runs):
    blind, plain = runs["blind"].oof, runs["plain"].oof
    for metric, function, column in (
        ("mcc", matthews_corrcoef, "prediction"),
        ("auc", roc_auc_score, "blend"),
    ):
        found = figures(cli, listed(runs, "plain", "blind"), f"metric={metric}")[1]["difference"]
        expected = function(blind["y"], blind[column]) - function(plain["y"], plain[column])
        assert found["value"] == pytest.approx(expected)
        assert found["verdict"] == "worse"


def test_other_seeds_are_no_difference(cli, runs):
    printed = cli("compare", listed(runs, "plain", "reseeded"), "metric=log_loss")
    assert "cannot tell" in printed and "Single seeds spread" in printed and "Lower wins" in printed


def test_more_runs_widen_the_intervals(cli, runs):
    def width(*names):
        found = figures(cli, listed(runs, "plain", *names))[1]["difference"]
        return found["high"] - found["low"]

    assert width("blind", "blind", "blind") > 1.15 * width("blind")


def test_a_sweep_is_taken_in_the_order_of_its_jobs(cli, runs):
    for job, name in ((10, "plain"), (9, "blind")):
        shutil.copytree(runs[name].folder, f"sweep/{job}")
    Path("sweep/11").mkdir()  # a job that failed
    worse, best = figures(cli, "runs=sweep", "against=best")
    assert (worse["run"], worse["difference"]["verdict"], best["difference"]) == ("sweep/9", "worse", None)


def test_mistakes_are_named(cli, runs):
    assert "different rows" in cli("compare", listed(runs, "plain", "fewer_rows"), code=1)
    assert "two or more" in cli("compare", listed(runs, "plain"), code=1)
    assert "runs is not set" in cli("compare", code=1)
    assert "nowhere does not exist" in cli("compare", "runs=nowhere", code=1)
    assert "'best'" in cli("compare", listed(runs, "plain", "blind"), "against=bets", code=1)
    assert "no MLflow store" in cli("compare", f"runs={'a' * 32}", code=1)
    assert not Path("outputs").exists()


def test_dated_runs_are_paired_on_the_dates_that_they_share(cli, make_table, train):
    frame = make_table().assign(day=range(400))
    quick = {"time": "day", "horizon": 0}
    early = train(frame[:350], "model=linear", "hydra.run.dir=early", **quick)
    late = train(frame, "model=linear", "splitter.start=0.6", "hydra.run.dir=late", **quick)
    assert "the 110 times that they share" in cli("compare", "runs=[early,late]")
    for run, found in zip((early, late), figures(cli, "runs=[early,late]"), strict=True):
        shared = run.oof[run.oof["row"].between(240, 349)]
        assert found["mcc"] == pytest.approx(matthews_corrcoef(shared["y"], shared["prediction"]))
    train(frame.assign(y=1 - frame["y"]), "model=linear", "hydra.run.dir=other", **quick)
    assert "different rows or targets" in cli("compare", "runs=[early,other]", code=1)
