from pathlib import Path

import pytest
import yaml

import outfold
from outfold.config.composing import compose
from outfold.paths import CONF

QUICK = ["splitter.folds=2", "features=raw", "tracking=none", "engine.cores=1"]


def write(name, text):
    Path("conf", name).parent.mkdir(parents=True, exist_ok=True)
    Path("conf", name).write_text(text)


def both_ways(cli, *words):
    """The config of a single run, and that of Hydra's own entry point."""
    return compose("train", words).config, yaml.safe_load(cli("train", *words, "--cfg", "job"))


def test_the_users_file_of_a_choice_replaces_ours(cli):
    ours = yaml.safe_load((CONF / "model/mlp.yaml").read_text())
    write("model/mlp.yaml", yaml.safe_dump(ours | {"mlp": ours["mlp"] | {"layers": 7}}))
    for config in (*both_ways(cli, "model=mlp"), *both_ways(cli, "dataset=market")):
        assert config["model"]["mlp"]["layers"] == 7


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [outfold_train, _self_, override model: linear]\nseeds: [4]",
        (CONF / "train.yaml").read_text().replace("model: auto", "model: linear").replace("[0]", "[4]"),
    ],
    ids=["built on ours", "a copy"],
)
def test_the_users_train_yaml_sets_the_defaults(cli, text):
    write("train.yaml", text)
    for config in (*both_ways(cli), compose("tune", []).config):
        assert (list(config["model"]), config["seeds"]) == (["linear"], [4])
    assert list(compose("train", ["model=lightgbm"]).config["model"]) == ["lightgbm"]


def test_a_train_yaml_that_lacks_keys_is_refused_with_the_fix(cli):
    write("train.yaml", "seeds: [4]")
    for flags in ([], ["-m"]):
        assert "defaults: [outfold_train, _self_]" in cli("train", *flags, code=1)


@pytest.mark.parametrize("flags", [[], ["-m"]], ids=["single", "sweep"])
def test_hydras_resolver_works_and_chdir_moves_no_path(cli, make_table, flags, tmp_path):
    make_table(100).to_csv("t.csv", index=False)
    words = ["dataset=file", "dataset.path=t.csv", "dataset.target=y", "model=linear", *QUICK]
    words += ["name='${hydra:job.name} ${hydra:runtime.choices.model} ${hydra:runtime.output_dir}'"]
    cli("train", *flags, *words, "hydra.job.chdir=true", "hydra.run.dir=out/0", "hydra.sweep.dir=out")
    assert outfold.load("out/0").info.name == f"train linear {tmp_path / 'out/0'}"
    assert Path("outputs/cache").is_dir() and not Path("out/0/outputs").exists() and Path.cwd() == tmp_path
