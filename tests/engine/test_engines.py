import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import outfold

OUTFOLD = str(Path(sys.executable).with_name("outfold"))
WORK = [
    "dataset.rows=1500",
    "dataset.features=8",
    "dataset=market",
    "model=lightgbm",
    "seeds=[0,1,2]",
    "tracking=none",
]
SLOW = [*WORK, "model.lightgbm.patience=1200"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def some_fit_is_cached():
    return any(Path("outputs/cache").glob("fit-*.entry"))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    places = [f"hydra.run.dir={folder}/run", f"cache.dir={folder}/cache", f"ledger={folder}/ledger"]
    return outfold.train(overrides=[*SLOW, "engine.cores=1", *places]).oof


def start():
    command = [OUTFOLD, "train", *SLOW, "engine.cores=2", "hydra.run.dir=run"]
    process = psutil.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    wait_until(some_fit_is_cached)
    return process, process.children(recursive=True)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run_leaves_no_process_and_resumes(expected, sent):
    process, children = start()
    process.send_signal(sent)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (130, -9) and not Path("run/metrics.json").exists()
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    resumed = outfold.train(overrides=[*SLOW, "engine.cores=1", "hydra.run.dir=run"])
    assert resumed.metrics["fits_reused"] > 0
    assert resumed.oof.equals(expected)


@pytest.mark.slow
def test_a_killed_worker_loses_nothing(expected):
    process, children = start()
    next(each for each in children if "LokyProcess" in " ".join(each.cmdline())).kill()
    printed = process.communicate()[1]
    assert process.returncode == 0, printed
    assert outfold.load("run").oof.equals(expected)


@pytest.mark.slow
def test_dask_equals_the_local_engine_even_when_a_worker_dies(expected, tmp_path):
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "workers"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        workers = client.run(os.getpid)
        command = [OUTFOLD, "train", *SLOW, "engine=dask", f"engine.address={cluster.scheduler_address}"]
        process = subprocess.Popen([*command, "hydra.run.dir=run"], stderr=subprocess.PIPE, text=True)
        wait_until(lambda: any((tmp_path / "workers").rglob("fit-*.entry")))
        os.kill(next(iter(workers.values())), signal.SIGKILL)
        printed = process.communicate()[1]
    assert process.returncode == 0, printed
    assert outfold.load("run").oof.equals(expected)
    assert outfold.train(overrides=[*SLOW, "engine.cores=1"]).metrics["fits_trained"] == 0
