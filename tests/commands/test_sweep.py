import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import outfold

SMALL = ["dataset=market", "dataset.rows=900", "dataset.features=4", "splitter.folds=2", "tracking=none"]
SWEEP = ["train", "-m", *SMALL, "hydra.sweep.dir=sweep"]


def test_a_sweep_ends_with_a_leaderboard_and_survives_a_failed_job(cli):
    printed = cli(
        *SWEEP, "model=linear,ordinal,[linear,lightgbm]", "weights=none,sqrt", "engine.cores=1", code=1
    )
    runs = [outfold.load(f"sweep/{number}") for number in (0, 1, 4, 5)]
    board = [line.split()[-1] for line in printed.splitlines() if line[:1] in "-0" and "sweep/" in line]
    assert board == [str(run.folder) for run in sorted(runs, key=lambda run: -run.value)]
    assert runs[3].info.name == "model=[linear,lightgbm] weights=sqrt"
    assert (runs[3].metrics["fits_trained"], runs[3].metrics["fits_reused"]) == (2, 2)
    assert "4 runs have been tried on these rows" in printed
    assert printed.count("failed: sweep/") == 2 and "suits regression" in printed


@pytest.mark.parametrize("launcher", ["joblib", "slurm_local"])
@pytest.mark.slow
def test_parallel_jobs_share_the_cores_and_train_each_fit_once(launcher):
    words = [*SWEEP, "model=linear", "blender=rank,mean", f"hydra/launcher={launcher}"]
    subprocess.run([Path(sys.executable).with_name("outfold"), *words], check=True)
    runs = [outfold.load(f"sweep/{number}") for number in range(2)]
    assert sum(run.metrics["fits_trained"] for run in runs) == 2
    assert runs[0].oof["linear"].equals(runs[1].oof["linear"])
    assert runs[0].config["engine"]["cores"] != "auto"


def test_the_slurm_config_asks_for_what_its_rehearsal_does(cli):
    slurm, local = (
        yaml.safe_load(cli("train", f"hydra/launcher={name}", "--cfg", "hydra"))["hydra"]["launcher"]
        for name in ("slurm", "slurm_local")
    )
    assert slurm.pop("_target_").endswith("SlurmLauncher") and local.pop("_target_").endswith("LocalLauncher")
    assert local.items() < slurm.items() and slurm["cpus_per_task"] == 8
