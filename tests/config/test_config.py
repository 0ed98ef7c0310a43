import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from outfold.commands.usage import COMMANDS
from outfold.config.composing import compose
from outfold.config.overrides import as_override

SMALL = ["dataset.rows=500", "dataset.features=4", "tracking=none", "engine.cores=1"]


@pytest.mark.parametrize(
    "words, message",
    [
        ("splitter.fold=3", "Did you mean 'splitter.folds'"),
        ("+seed=3", "Did you mean 'seeds'"),
        ("modle=mlp", "Did you mean 'model'"),
        ("model=lgbm", "Did you mean 'lightgbm'"),
        ("model=[mlp,xgb]", "Did you mean 'xgboost'"),
        ("+splitter.fols=3", "Did you mean 'folds'"),
        ("+dataset.taget=y", "dataset has no key 'taget'"),
        ("model.lightgbm.learning_rat=0.1", "Did you mean 'learning_rate'"),
        ("model.lightgbm.min_gain_to_spilt=1", "Did you mean 'min_gain_to_split'"),
        ("model.lightgbm.reg_lambda=1", "set lambda_l2"),
        ("model.lightgbm.num_leaves=1", "LightGBM refused"),
        ("model.xgboost.gama=1", "Did you mean 'gamma'"),
        ("model.mlp.widht=9", "Did you mean 'width'"),
        ("model.mlp.width=wide", "must be a whole number or auto"),
        ("model.lightgmb.rounds=9", "Did you mean 'lightgbm'"),
        ("model=ordinal", "suits regression, not a binary task"),
        ("metric=mmc", "Did you mean 'mcc'"),
        ("metric=utility", "needs dataset.time"),
        ("blender.weights=[1,2]", "Give one weight for each"),
        ("features.slices.mode=live", "must be whole or causal"),
        ("model=mlp,xgboost", "Add -m"),
        ("seeds=[1,1]", "distinct seeds"),
        ("dataset.path=my.csv", "Add dataset=file"),
        ("my.csv", "not of the form key=value"),
    ],
)
def test_a_mistake_gets_one_message_with_the_fix(cli, words, message):
    only = ["model=lightgbm"] if "num_leaves" in words else []
    (line,) = cli("train", *SMALL, *only, words, code=1).splitlines()
    assert message in line


def test_a_missing_file_or_key_is_named(cli):
    assert "nothing.csv" in cli(
        "train", "dataset=file", "dataset.path=nothing.csv", "dataset.target=y", code=1
    )
    assert "Set dataset.target" in cli("train", "dataset=file", "dataset.path=nothing.csv", code=1)
    assert "Add run=DIR" in cli("predict", code=1)
    assert "Did you mean 'train'" in cli("trian", code=1)


@pytest.mark.parametrize(
    "text", ["a=b.csv", "a b,c.csv", "血糖", "x[0]", "it's", "f(x)", "2024", "C:\\data\\t.csv"]
)
def test_text_reaches_the_config_as_typed(text):
    for word in (f"dataset.path={text}", as_override("dataset.path", text)):
        assert compose("train", [word]).config["dataset"]["path"] == text


def test_hydras_own_flags_work(cli):
    config = yaml.safe_load(cli("train", "model=[mlp,xgboost]", "--cfg", "job", "model.mlp.layers=3"))
    assert config["model"]["mlp"]["layers"] == 3


def test_help_lists_every_command_without_heavy_imports(cli):
    check = "import sys; from outfold.commands.main import main; main(['--help']); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", check], capture_output=True, text=True, check=True
    ).stdout.split()
    assert set(COMMANDS) <= set(printed)
    assert not {"torch", "mlflow", "pandas", "hydra"} & set(printed)
    assert all(f"outfold {name}" in cli(name, "--help").partition("\n")[2] for name in COMMANDS)


@pytest.mark.parametrize(
    "line, offered",
    [("tr", "train "), ("train model=xg", "xgboost"), ("train splitter.fo", "splitter.folds=")],
)
def test_tab_completion(cli, monkeypatch, line, offered):
    assert cli("completion").startswith("complete ")
    monkeypatch.setenv("COMP_LINE", f"outfold {line}")
    assert cli("completion").splitlines() == [offered]


@pytest.mark.slow
def test_a_users_project_adds_parts_with_one_file_each(make_table):
    make_table(200).to_csv("shop.csv", index=False)
    files = {
        "conf/dataset/shop.yaml": "defaults: [file, _self_]\npath: shop.csv\ntarget: y",
        "conf/model/knn.yaml": "knn: {_target_: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 9}",
        "conf/features/pca.yaml": "pca: {_target_: sklearn.decomposition.PCA, n_components: 2}",
        "conf/features/mine.yaml": "mine: {_target_: steps.Gap}",
        "conf/splitter/theirs.yaml": "_target_: sklearn.model_selection.StratifiedKFold\nn_splits: 2",
        "conf/experiment/trial.yaml": "# @package _global_\ndefaults: [{override /dataset: shop}, "
        "{override /model: knn}, {override /features: [mine, pca]}, {override /splitter: theirs}]\n"
        "metric: steps.hits",
        "steps.py": "from outfold.data.table import Column\nfrom outfold.features.pipeline import Step\n"
        "def hits(y, guess): return (y == guess).mean()\n"
        "class Gap(Step):\n  def transform(self, table):\n"
        "    features, room = table.features.widened((Column('gap', 'gap'),))\n"
        "    room[:, 0] = features.values[:, 0] - features.values[:, 1]\n    return features\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    def outfold(*words):
        done = subprocess.run(
            [Path(sys.executable).with_name("outfold"), *words], capture_output=True, text=True
        )
        return done.stdout + done.stderr

    train = ["train", "experiment=trial", "tracking=none", "engine.cores=1"]
    assert "fits_trained 2" in outfold(*train, "hydra.run.dir=run")
    assert "hits" in outfold(*train, "-m", "model.knn.n_neighbors=9,15", "hydra.sweep.dir=sweep")
    assert '"fits_reused": 2' in Path("sweep/0/metrics.json").read_text()
    predict = ["predict", "run=run", "input=shop.csv", "output=s.csv"]
    assert "steps.Gap]" in (refusal := outfold(*predict))
    assert "wrote s.csv" in outfold(*predict, refusal.split()[-1].rstrip("."))
    Path("steps.py").write_text(files["steps.py"].replace("] - f", "] + f"))
    assert "fits_trained 2" in outfold(*train)
