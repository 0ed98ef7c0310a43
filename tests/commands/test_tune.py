import json
from pathlib import Path

import pytest

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.keys import with_settings
from outfold.paths import CONF
from outfold.splitters.holdout import set_aside
from outfold.studies.recording import without_plumbing
from outfold.studies.tune.experiment_file import experiment_text
from outfold.studies.tune.space import space_of
from outfold.studies.tune.tune import tune

QUICK = ["tracking=none", "engine.cores=1"]
TABLE = ["dataset=file", "dataset.path=table.csv", "dataset.target=y", "splitter.folds=3", *QUICK]
TREES = [*TABLE, "model=lightgbm", "model.lightgbm.rounds=12"]


@pytest.fixture(autouse=True)
def table(in_own_folder, make_table):
    make_table().to_csv("table.csv", index=False)


def tuned(*words, on_trial=lambda number, trial: None):
    return tune(compose("tune", [*TREES, *words]), print, on_trial)


def test_train_runs_the_winner_and_gets_its_scores(cli):
    printed = cli("tune", *TREES, "trials=3", "name=mine", "hydra.run.dir=search")
    assert "outfold train experiment=mine" in printed and "defaults" in printed
    check = json.loads(Path("search/check.json").read_text())
    trials = json.loads(Path("search/trials.json").read_text())["trials"]
    assert check["winner"]["claimed"] == max(trial["value"] for trial in trials)
    for label, words in (("winner", ["experiment=mine", *QUICK]), ("defaults", TREES)):
        cli("train", *words, "dataset.holdout=0.2", f"hydra.run.dir={label}")
        run = outfold.load(label)
        assert run.value == check[label]["claimed"]
        assert outfold.evaluate_holdout(run)["mcc"] == pytest.approx(check[label]["held_out"]["mcc"])
    assert len(list(Path("outputs/ledger/runs").glob("*/*"))) == 3 + 2


def test_the_held_labels_have_no_say(make_table):
    before, frame = tuned("trials=2", "dataset.holdout=0.1"), make_table()
    dataset = load_dataset(compose("tune", [*TREES, "dataset.holdout=0.1"]).config)
    held = dataset.table.frame.index[set_aside(dataset.table, dataset.dependence.careful, 0.2)[1]]
    frame.loc[[*held, *dataset.holdout], "y"] ^= 1
    frame.to_csv("table.csv", index=False)
    after = tuned("trials=2", "dataset.holdout=0.1")
    assert after.trials == before.trials and after.check.rows == 72
    assert after.check.winner.held_out["mcc"] == pytest.approx(-before.check.winner.held_out["mcc"])


@pytest.mark.slow
def test_an_interrupted_search_resumes_to_the_same_result():
    def interrupt(number, trial):
        if number == 7:
            raise KeyboardInterrupt

    words, resumed = ["trials=12", "metric=log_loss"], []
    whole = tuned(*words)
    with pytest.raises(KeyboardInterrupt):
        tuned(*words, "hydra.run.dir=cut", on_trial=interrupt)
    rest = tuned(*words, "hydra.run.dir=cut", on_trial=lambda number, trial: resumed.append(number))
    assert rest.trials == whole.trials and resumed == [8, 9, 10, 11, 12] and rest.looks == 1
    values = [trial.value for trial in whole.trials if trial.value is not None]
    assert 5 <= len(values) < 12 and whole.check.winner.claimed == min(values)
    with pytest.raises(outfold.UserError, match="another table, config or space"):
        tuned("hydra.run.dir=cut")


def test_a_spent_time_budget_still_gives_a_winner():
    assert len(tuned("seconds=1e-9").trials) == 1


def test_a_users_space_and_fixed_settings():
    Path("conf/space").mkdir(parents=True)
    Path("conf/space/mine.yaml").write_text(
        "decision: {trust: [0.25]}\nmodel: {lightgbm: {max_depth: {low: 2, high: 3}}}"
    )
    words = ["space=[auto,mine]", "model.lightgbm.num_leaves=5", "space.model.lightgbm.lambda_l2=null"]
    settings = tuned("trials=1", *words).settings
    assert settings["decision.trust"] == 0.25 and settings["model.lightgbm.max_depth"] in (2, 3)
    assert not {"model.lightgbm.num_leaves", "model.lightgbm.lambda_l2", "model.mlp.width"} & set(settings)


def test_each_default_space_names_settings_of_its_model():
    models = {file.stem for file in (CONF / "space").iterdir()} - {"auto"}
    config = compose("tune", [*TABLE, f"model=[{','.join(sorted(models))}]"]).config
    space = space_of(config, models, ())
    assert {key.split(".")[1] for key in space} == models
    for key in space:
        node = config
        for step in key.split("."):
            assert step in node, key
            node = node[step]


@pytest.mark.parametrize(
    "words",
    [
        ["dataset.rows=500"],
        ["experiment=market", "model=[linear,xgboost]", "features=raw", "weights=none", "seeds=[4]"],
        ["experiment=tails", *TREES, "dataset.ignore=[价格,'a b']"],
    ],
)
def test_an_experiment_file_composes_to_the_config_that_it_was_made_of(words):
    config = with_settings(compose("train", words).config, {"blender.shrinkage": 1e-05})
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/made.yaml").write_text(experiment_text(config, words, "A comment."), "utf-8")
    assert without_plumbing(compose("train", ["experiment=made"]).config) == without_plumbing(config)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("trials=0", "above 0"),
        ("holdout=0", "holdout of 0"),
        ("name=market", "own experiments"),
        ("name=../x", "must name a file"),
        ("space.model.lightgbm.num_leaves.low=500", "from 500 to 128"),
        ("space.model.lightgbm.num_leaves=7", "Give a range"),
        ("+space.model.lightgbm.max_dept=[1,2]", "max_depth"),
        ("+space.splitter.folds=[3,5]", "cannot be searched"),
        ("space.model.lightgbm=null", "nothing to search"),
    ],
)
def test_mistakes_are_named(cli, word, message):
    assert message in cli("tune", *TREES, word, code=1)
