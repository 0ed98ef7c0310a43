import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outfold


@pytest.fixture(scope="module")
def home(tmp_path_factory, make_table, train):
    settings = {
        "trees": ["seeds=[3,4]"],
        "line": ["model=linear"],
        "both": ["seeds=[3,4]", "model=[lightgbm,linear]"],
        "blind": ["model=linear", "dataset.ignore=[a]", "refit=true", "blender=rank"],
    }
    with chdir(home := tmp_path_factory.mktemp("blend")):
        make_table(500).assign(key=range(1000, 1500)).to_csv("table.csv", index=False)
        for name, words in settings.items():
            train(home / "table.csv", *words, f"hydra.run.dir={name}", id="key", holdout=0.2)
    return home


@pytest.fixture
def blend(cli, home):
    def run(*names, words=("tracking=none",), to="out"):
        folders = [name if Path(name).exists() else str(home / name) for name in names]
        cli("blend", f"runs=[{','.join(folders)}]", f"hydra.run.dir={to}", *words)
        return outfold.load(to)

    return run


def test_it_equals_a_run_that_trained_both(blend, home, make_table):
    blended, both, fresh = blend("trees", "line"), outfold.load(home / "both"), make_table(50, seed=1)
    pd.testing.assert_frame_equal(blended.oof, both.oof)
    pd.testing.assert_frame_equal(blended.predict(fresh), both.predict(fresh))
    assert blended.validation.by_seed == both.validation.by_seed
    assert (blended.metrics["fits_trained"], blended.metrics["fits_reused"]) == (0, 15)
    assert outfold.evaluate_holdout(blended)["mcc"] == outfold.evaluate_holdout(both)["mcc"]


def test_runs_may_share_model_names_and_differ_in_features(blend, home, make_table):
    fresh = make_table(50, seed=1)
    only_second = blend("blind", "line", words=["tracking=none", "blender.weights={linear:0,linear_2:1}"])
    expected = outfold.load(home / "line").predict(fresh)["score"]
    np.testing.assert_allclose(only_second.predict(fresh)["score"], expected, atol=1e-5)
    assert [len(each.members) for each in only_second.predictor.ensembles] == [1, 5]
    assert [len(each.members) for each in only_second.fold_models] == [5, 5]


def test_a_blend_can_be_blended_and_compared(blend, cli, home, make_table):
    blend("blind", "line", to="inner")
    outer = blend("inner", "line", "trees", words=["tracking=none", "metric=auc", "decision=threshold"])
    assert list(outer.validation.by_model) == ["linear", "linear_2", "linear_3", "lightgbm"]
    assert outer.info.metric_name == "auc" and outer.predictor.post_processing.decision.trust == 0
    assert outer.predictor.post_processing.blender.scale == outer.config["blender"]["scale"] == "rank"
    assert len(outer.predict(make_table(5))) == 5
    printed = cli("compare", f"runs=[{home / 'blind'},out]")
    assert "better" in printed and "2 runs have been tried" in printed
    assert len(list(Path("outputs/ledger/runs").glob("*/*"))) == 2


def test_mlflow_takes_a_blend_and_gives_it_back_by_its_id(blend, cli, home, make_table):
    import mlflow

    blended, fresh = blend("blind", "line", words=[]), make_table(20, seed=1).drop(columns="y")
    client = mlflow.MlflowClient(f"sqlite:///{Path('outputs/mlflow.db').resolve()}")
    logged = client.search_runs([client.get_experiment_by_name(f"{home / 'table.csv'}: y").experiment_id])
    (parent,) = [each for each in logged if "mlflow.parentRunId" not in each.data.tags]
    assert (len(logged), parent.data.metrics["mcc"]) == (11, blended.value)
    served = mlflow.pyfunc.load_model(f"{parent.info.artifact_uri}/model").predict(fresh)
    np.testing.assert_array_equal(served["score"], blended.predict(fresh)["score"])

    assert re.search(r"\bbetter", cli("compare", f"runs=[{home / 'blind'},{parent.info.run_id}]"))
    child = next(each for each in logged if each is not parent)
    assert parent.info.run_id in cli("compare", f"runs={child.info.run_id}", code=1)
    assert "no such run" in cli("compare", f"runs={'a' * 32}", code=1)


def test_runs_that_do_not_fit_together_are_refused(cli, home, make_table, train):
    def refusal(other, *words):
        return cli("blend", f"runs=[{home / 'line'},{other}]", "tracking=none", *words, code=1)

    assert "does not fit the models linear, lightgbm" in refusal(home / "trees", "blender.weights=[1,2,3]")
    assert not list(Path().glob("outputs/runs/*"))
    assert "different rows" in refusal(train(make_table(100), "model=linear").folder)
    as_words = train(home / "table.csv", "model=linear", id="key", holdout=0.2, categorical=["d"])
    assert "column 'd' in different ways" in refusal(as_words.folder)
