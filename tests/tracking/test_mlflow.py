import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import chdir, closing
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from urllib.request import Request, urlopen

import pandas as pd
import pytest

import outfold
from outfold.tracking import process
from outfold.tracking.delivery import deliver
from outfold.tracking.keys import safe_key, with_safe_keys
from outfold.tracking.model_spec import ModelSpec
from outfold.tracking.record import Outbox, Record
from outfold.tracking.requirements import requirements
from outfold.tracking.store import Store

OUTFOLD = str(Path(sys.executable).with_name("outfold"))
SMALL = ["dataset=market", "dataset.rows=900", "dataset.features=4", "splitter.folds=2", "engine.cores=1"]
LINEAR = [*SMALL, "model=linear", "features=raw"]
DEFAULT = "sqlite:///outputs/mlflow.db"


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("empty")):  # where the Default experiment keeps its artifacts
        (store := Store.at(DEFAULT)).connect()
    return store.database


@pytest.fixture
def new_store(empty_database):
    """Making a database takes seconds, and copying one no time."""

    def make(path="outputs/mlflow.db"):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(empty_database, path)
        return Store.at(f"sqlite:///{path}")

    return make


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def parents_and_children(store):
    client = store.connect()
    experiments = [each.experiment_id for each in client.search_experiments()]
    runs = client.search_runs(experiments, order_by=["metrics.mcc DESC"])
    children = [run for run in runs if "fit.fold" in run.data.params]
    return client, [run for run in runs if run not in children], children


def saved_view(client, link):
    experiment = client.get_experiment(link.split("/experiments/")[1].split("/")[0])
    return json.loads(experiment.tags[f"mlflow.sharedViewState.{link.split('=')[-1].strip()}"])


def wait_until(holds):
    for _ in range(2400):
        if holds():
            return
        time.sleep(0.05)
    raise TimeoutError


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_sweep_is_logged_with_children_failures_a_view_and_a_model(cli, make_table, new_store):
    import mlflow

    store = new_store()
    frame = make_table(300).assign(
        count=range(300), flag=lambda rows: rows["a"] > 0, key=lambda rows: rows.index
    )
    frame.assign(y=frame["y"].map({0: "no", 1: "yes"})).to_csv("t.csv", index=False)
    words = ["dataset=file", "dataset.path=t.csv", "dataset.target=y", "dataset.id=key", *SMALL[3:]]
    words += [
        "seeds=[0,1]",
        "tracking.tags.day=2024_01_15",
        "tracking.register=mine",
        "hydra.sweep.dir=sweep",
    ]
    cli("train", *LINEAR, "metric=auc")
    printed = cli("train", "-m", *words, "model=lightgbm,ordinal,[lightgbm,linear]", code=1)
    client, runs, children = parents_and_children(store)
    best, second, failed = (run for run in runs if "sweep" in run.data.params)
    assert {each.name for each in client.search_experiments()} == {
        "Default",
        "simulate_market: action",
        "t.csv: y",
    }
    assert [run.info.status for run in (best, second, failed)] == ["FINISHED", "FINISHED", "FAILED"]
    assert best.info.run_name == "model=[lightgbm,linear]"
    assert best.data.params["override.model"] == "[lightgbm,linear]"
    assert best.data.params["sweep"] == "sweep" and best.data.params["splitter.folds"] == "2"
    run = outfold.load("sweep/2")
    assert best.data.metrics["mcc"] == run.value > second.data.metrics["mcc"]
    tags = {"data_hash": run.info.data_hash, "code_version": run.info.code_version, "day": "2024_01_15"}
    assert tags.items() < best.data.tags.items()
    artifacts = {each.path for each in client.list_artifacts(best.info.run_id)}
    assert {"report.html", "oof.parquet", "model"} <= artifacts
    assert best.info.end_time - best.info.start_time >= 1000 * sum(run.info.seconds.values())

    own = [child for child in children if child.data.tags["mlflow.parentRunId"] == best.info.run_id]
    assert (len(children), len(own)) == (2 + 4 + 6, 6)  # reused fits have their child runs too
    for fit in run.validation.fits:
        (child,) = (
            each for each in own if each.info.run_name == f"fold {fit.fold} {fit.model} seed {fit.seed}"
        )
        assert child.data.metrics["fold_mcc"] > 0.3 and "mcc" not in child.data.metrics
        assert child.info.end_time - child.info.start_time == round(1000 * fit.seconds)
        assert int(child.data.params["fit.rounds"]) == fit.rounds[0]
        assert len(client.get_metric_history(child.info.run_id, "curve_log_loss")) > 2

    view = saved_view(client, re.search(r"In MLflow.*", printed)[0])
    assert view["columnOrder"][:3] == ["metrics.`mcc`", "params.`override.model`", "metrics.`mcc_low`"]
    assert (view["orderByKey"], view["orderByAsc"]) == ("metrics.`mcc`", False)
    assert len(client.search_runs([best.info.experiment_id], view["searchFilter"])) == 3

    assert client.get_model_version("mine", "2").run_id == best.info.run_id
    served = mlflow.pyfunc.load_model(client.get_model_version_download_uri("mine", "2"))
    cli("predict", "run=sweep/2", "input=t.csv", "output=s.parquet")
    assert served.metadata.get_input_schema().required_input_names() == [*"abcd", "colour", "count", "flag"]
    scores = served.predict(frame.drop(columns="y")).astype({"key": str})
    pd.testing.assert_frame_equal(scores, pd.read_parquet("s.parquet"))


@pytest.mark.slow
def test_commands_that_leave_at_once_all_reach_a_new_database():
    words = [
        OUTFOLD,
        "train",
        *LINEAR,
        "metric=pre@10",
        "tracking.wait=false",
        "tracking.experiment=two",
        f"name={'n' * 200}",
    ]
    words += [f"dataset.ignore=[{','.join(['date', 'resp'] * 1000)}]"]
    commands = [subprocess.Popen([*words, f"splitter.seed={seed}"]) for seed in range(2)]
    assert [command.wait() for command in commands] == [0] * 2
    store = Store.at(DEFAULT)
    wait_until(lambda: not list(store.outbox.glob("*/")))
    client, parents, children = parents_and_children(store)
    assert sorted(each.name for each in client.search_experiments()) == ["Default", "two"]
    assert [run.info.status for run in (*parents, *children)] == ["FINISHED"] * 6
    for run in parents:
        assert "pre_at_10" in run.data.metrics and len(run.data.params["dataset.ignore"]) == 6000
        page = Path(run.data.tags["outfold.folder"], "report.html").read_text("utf-8")
        assert "<svg" in page and "could not be drawn" not in page


def test_a_delivery_that_fails_midway_is_completed_by_the_next(new_store):
    store = new_store()
    Path("outputs/mlartifacts").write_text("in the way")
    with pytest.warns(UserWarning, match="tracking failed.*tries again"):
        run = outfold.train(overrides=LINEAR)
    assert [each.info.status for each in parents_and_children(store)[1]] == ["RUNNING"]
    Path("outputs/mlartifacts").unlink()
    shutil.rmtree(run.folder)
    (store.outbox / "cut").mkdir()
    (store.outbox / "cut/record.json").write_text('{"name": ')
    process.call(deliver, store)
    client, (parent,), children = parents_and_children(store)
    assert (parent.info.status, parent.data.metrics["mcc"], len(children)) == ("FINISHED", run.value, 2)
    assert len(client.get_metric_history(parent.info.run_id, "mcc")) == 1
    assert len(client.list_artifacts(parent.info.run_id)) == 6
    assert list(Outbox(store.outbox).errors()) == [store.outbox / "cut"]


def test_a_project_may_move_and_lose_its_experiment_or_its_outputs(cli, new_store, tmp_path, monkeypatch):
    old, new = tmp_path / "old%20one", tmp_path / "new one/50%25"
    store = new_store(old / "outputs/mlflow.db")
    monkeypatch.chdir(old)
    cli("train", *LINEAR, "hydra.run.dir=first", "tracking.register=mine")
    new.parent.mkdir()
    old.rename(new)
    monkeypatch.chdir(new)
    cli("train", *LINEAR, "hydra.run.dir=second", "splitter.seed=1")
    client, runs, _ = parents_and_children(store := Store.at(DEFAULT))
    assert list(tmp_path.iterdir()) == [new.parent] and list(new.parent.iterdir()) == [new]
    assert len({run.info.experiment_id for run in runs}) == 1
    assert [len(client.list_artifacts(run.info.run_id)) for run in runs] == [6, 6]
    assert client.get_model_version_download_uri("mine", "1").startswith(new.as_uri())
    assert str(new / "first") in cli("compare", f"runs=[{','.join(run.info.run_id for run in runs)}]")

    client.delete_experiment(runs[0].info.experiment_id)
    cli("train", *LINEAR)
    (run,) = parents_and_children(store)[1]
    assert client.get_experiment(run.info.experiment_id).name == "simulate_market: action (2)"

    shutil.rmtree("outputs")
    new_store()
    cli("train", *LINEAR)
    with closing(sqlite3.connect("outputs/mlflow.db")) as database:
        assert database.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)] * 3


def test_mlflows_own_address_experiment_and_active_run_are_honoured(cli, new_store, monkeypatch):
    import mlflow

    theirs = new_store("theirs/runs.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", theirs.uri)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "named")
    cli("train", *LINEAR)
    client, (named,), _ = parents_and_children(theirs)
    assert client.get_experiment(named.info.experiment_id).name == "named"
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    mlflow.set_tracking_uri(theirs.uri)
    with mlflow.start_run(experiment_id="0", run_name="outer") as outer:
        inner = outfold.train(overrides=[*LINEAR, "name=inner"])
        assert mlflow.active_run().info.run_id == outer.info.run_id
    (nested,) = client.search_runs(["0"], f"tags.mlflow.parentRunId = '{outer.info.run_id}'")
    assert nested.data.metrics["mcc"] == inner.value and not Path("outputs/mlflow.db").exists()
    assert "baseline" in cli("compare", f"runs=[{named.info.run_id},{nested.info.run_id}]")


@pytest.mark.slow
def test_ui_serves_on_loopback_and_takes_runs_as_a_real_server(new_store):
    store = new_store()
    outfold.train(overrides=[*LINEAR, "metric=log_loss"])
    (dead := subprocess.Popen([sys.executable, "-c", ""])).wait()
    Outbox(store.outbox).put(replace(Record("killed", 1, {"experiment": "e"}, {}, {}), pid=dead.pid))
    remote = [*LINEAR, f"tracking.uri=http://127.0.0.1:{(port := free_port())}", "tracking.experiment=remote"]
    with pytest.warns(UserWarning, match="tracking failed"):
        early = outfold.train(overrides=[*remote, "name=early"])
    with subprocess.Popen([OUTFOLD, "ui", f"port={port}"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = ui.stdout.readline()
            assert link.startswith(f"http://127.0.0.1:{port}/outfold#/experiments/1/runs?")
            assert b"localStorage" in urlopen(link).read()
            assert b"MLflow" in urlopen(f"http://127.0.0.1:{port}").read()
            outfold.train(overrides=[*remote, "name=late"])
        finally:
            ui.terminate()
    client, parents, children = parents_and_children(store)
    view = saved_view(client, link)
    assert (view["orderByKey"], view["orderByAsc"]) == ("metrics.`log_loss`", True)
    logged = {run.info.run_name: (run.info.status, run.data.metrics.get("mcc")) for run in parents}
    assert logged["early"] == logged["late"] == ("FINISHED", early.value) and len(children) == 6
    assert logged["killed"] == ("KILLED", None)
    assert not answers(port)


@pytest.mark.slow
def test_a_silent_server_spoils_no_run_and_its_password_is_written_nowhere(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"tracking.uri=http://me:s3cret@127.0.0.1:{silent.getsockname()[1]}"
        printed = cli("train", "-m", *LINEAR, uri, "hydra.sweep.dir=sweep")
    assert "tracking failed" in printed and "timeout" in printed and "s3cret" not in printed
    assert outfold.load("sweep/0").config["tracking"]["uri"].startswith("http://me:***@")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


@pytest.mark.slow
def test_mlflow_serves_the_logged_model_from_its_own_wheel_and_code(make_table, new_store, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("served_model.py").write_text(
        "from outfold.models.model import Model\n\n"
        "class Sign(Model):\n"
        "    def fit(self, data, seed): pass\n"
        "    def predict(self, features): return 0.2 + 0.6 * (features.values[:, :1] > 0)\n"
    )
    store, frame = new_store(), make_table(200)
    words = [*SMALL[3:], "model=linear", "+model.sign._target_=served_model.Sign"]
    run = outfold.train(frame, words, target="y")
    (logged,) = parents_and_children(store)[1]
    model = Path("outputs/mlartifacts", logged.info.run_id, "artifacts/model").resolve()
    *from_index, wheel = (model / "requirements.txt").read_text().split()
    assert f"lightgbm=={metadata.version('lightgbm')}" in from_index
    assert not [each for each in from_index if "outfold" in each or "+" in each]
    zipfile.ZipFile(model / wheel).extractall("elsewhere/installed")
    Path("served_model.py").unlink()

    command = [sys.executable, "-m", "mlflow", "models", "serve", "--env-manager", "local"]
    command += ["-m", f"runs:/{logged.info.run_id}/model", "--port", str(port := free_port())]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"MLFLOW_TRACKING_URI": store.uri, "PYTHONPATH": "installed", "PATH": path}
    with subprocess.Popen(
        command, cwd="elsewhere", env=os.environ | variables, start_new_session=True
    ) as server:
        try:
            wait_until(lambda: answers(port) or server.poll() is not None)
            body, kind = frame.drop(columns="y").to_csv(index=False).encode(), {"Content-Type": "text/csv"}
            reply = json.load(urlopen(Request(f"http://127.0.0.1:{port}/invocations", body, kind)))
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    pd.testing.assert_frame_equal(pd.DataFrame(reply["predictions"]), run.predict(frame), check_dtype=False)


@pytest.mark.parametrize(
    ("part", "large"),
    [("linear", set()), ("catboost", {"catboost"}), ("xgboost", {"xgboost"}), ("transformer", {"torch"})],
)
def test_a_large_library_is_required_only_by_a_model_that_uses_it(part, large):
    names = {each.partition("==")[0] for each in requirements(ModelSpec({}, {}, [f"model.{part}"], []))}
    assert names & {"catboost", "statsforecast", "torch", "xgboost"} == large and "pandas" in names


def test_keys_that_differ_stay_apart_and_mlflow_takes_them(new_store):
    keys = [*(f"a{sign}b" for sign in "@+-_[]()=%,/: 血"), "a_at_b", "k" * 300, "k" * 301]
    client = new_store().connect()
    run_id = client.create_run("0").info.run_id
    for key, value in with_safe_keys({key: key for key in keys}).items():
        client.log_param(run_id, key, value)
    assert sorted(client.get_run(run_id).data.params.values()) == sorted(keys)
    assert safe_key("ndcg@5 血糖") == "ndcg_at_5 血糖"


@pytest.mark.parametrize("word", ["tracking.tags=red", "tracking.register=a/b", "tracking.experiment=' '"])
def test_a_bad_setting_is_refused_before_training(cli, word):
    assert word.partition("=")[0] in cli("train", *LINEAR, word, code=1) and not Path("outputs").exists()
