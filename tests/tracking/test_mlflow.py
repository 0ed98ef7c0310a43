import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import pytest

import outfold
from outfold.tracking import recording
from outfold.tracking.store import OWNER_TAG, Store, process_name

OUTFOLD = str(Path(sys.executable).with_name("outfold"))
SMALL = ["dataset=market", "dataset.rows=900", "dataset.features=4", "splitter.folds=2", "engine.cores=1"]
STORE = Store("sqlite:///outputs/mlflow.db", "outfold")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def parents_and_children(store):
    client, experiment = store.anchored().connect()
    runs = client.search_runs([experiment], order_by=["metrics.mcc DESC"])
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    return client, [run for run in runs if run not in children], children


def test_a_sweep_is_logged_with_children_failures_and_a_served_model(cli, make_table):
    import mlflow

    frame = make_table(300).assign(
        count=range(300), flag=lambda rows: rows["a"] > 0, key=lambda rows: rows.index
    )
    frame.assign(y=frame["y"].map({0: "no", 1: "yes"})).to_csv("t.csv", index=False)
    words = [
        "dataset=file",
        "dataset.path=t.csv",
        "dataset.target=y",
        "dataset.id=key",
        *SMALL[3:],
        "seeds=[0,1]",
    ]
    cli("train", "-m", *words, "model=lightgbm,ordinal,[lightgbm,linear]", "hydra.sweep.dir=sweep", code=1)
    client, (best, second, failed), children = parents_and_children(STORE)
    assert [run.info.status for run in (best, second, failed)] == ["FINISHED", "FINISHED", "FAILED"]
    assert (best.info.run_name, best.data.params["override.model"]) == (
        "model=[lightgbm,linear]",
        "[lightgbm,linear]",
    )
    assert best.data.params["sweep"] == "sweep" and best.data.params["model.lightgbm.max_bin"] == "63"
    run = outfold.load("sweep/2")
    assert best.data.metrics["mcc"] == run.value > second.data.metrics["mcc"]
    assert (best.data.tags["data_hash"], best.data.tags["code_version"]) == (
        run.info.data_hash,
        run.info.code_version,
    )
    assert {"report.html", "oof.parquet", "model"} <= {
        each.path for each in client.list_artifacts(best.info.run_id)
    }

    own = [child for child in children if child.data.tags["mlflow.parentRunId"] == best.info.run_id]
    assert (len(children), len(own)) == (4 + 6, 6)  # reused fits have their child runs too
    assert all(child.data.metrics["fold_mcc"] > 0.3 and "mcc" not in child.data.metrics for child in own)
    assert all(len(client.get_metric_history(child.info.run_id, "learning_curve")) > 2 for child in own)

    mlflow.set_tracking_uri(STORE.anchored().uri)
    served = mlflow.pyfunc.load_model(f"runs:/{best.info.run_id}/model")
    cli("predict", "run=sweep/2", "input=t.csv", "output=s.parquet")
    assert served.metadata.get_input_schema().required_input_names() == [*"abcd", "colour", "count", "flag"]
    scores = served.predict(frame.drop(columns="y")).astype({"key": str})
    pd.testing.assert_frame_equal(scores, pd.read_parquet("s.parquet"))


def test_four_runs_at_once_on_a_new_database():
    words = [
        OUTFOLD,
        "train",
        *SMALL,
        "model=linear",
        "metric=pre@10",
        "tracking.experiment=four",
        f"name={'n' * 200}",
    ]
    ignored = f"dataset.ignore=[{','.join(['date', 'resp'] * 1000)}]"
    processes = [subprocess.Popen([*words, ignored, f"splitter.seed={seed}"]) for seed in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    client, parents, _ = parents_and_children(Store(STORE.uri, "four"))
    assert sorted(each.name for each in client.search_experiments()) == ["Default", "four"]
    assert [run.info.status for run in parents] == ["FINISHED"] * 4
    assert all(
        "pre_at_10" in run.data.metrics and len(run.data.params["dataset.ignore"]) == 6000 for run in parents
    )


def test_ui_serves_on_loopback_and_takes_runs_as_a_real_server():
    client, experiment = STORE.anchored().connect()
    (dead := subprocess.Popen([sys.executable, "-c", ""])).wait()
    killed = client.create_run(experiment, tags={OWNER_TAG: process_name(dead.pid)}).info.run_id
    with subprocess.Popen(
        [OUTFOLD, "ui", f"port={(port := free_port())}"], stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            link = ui.stdout.readline()
            assert link.startswith(f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs?")
            view = client.get_experiment(experiment).tags[
                f"mlflow.sharedViewState.{link.split('=')[-1].strip()}"
            ]
            assert '"orderByKey": "metrics.`mcc`", "orderByAsc": false' in view
            assert b"MLflow" in urlopen(link).read()
            run = outfold.train(
                overrides=[
                    *SMALL,
                    "model=linear",
                    f"tracking.uri=http://127.0.0.1:{port}",
                    "tracking.experiment=remote",
                ]
            )
        finally:
            ui.terminate()
    assert client.get_run(killed).info.status == "KILLED"
    _, (logged,), children = parents_and_children(Store(STORE.uri, "remote"))
    assert (logged.info.status, logged.data.metrics["mcc"], len(children)) == ("FINISHED", run.value, 2)
    with pytest.raises(OSError):
        urlopen(link)


def test_a_dead_server_spoils_no_run_and_its_password_is_written_nowhere(cli, tmp_path):
    uri = f"tracking.uri=http://me:s3cret@127.0.0.1:{free_port()}"
    printed = cli("train", "-m", *SMALL, "model=linear", uri, "hydra.sweep.dir=sweep")
    assert "tracking failed" in printed and "s3cret" not in printed
    assert outfold.load("sweep/0").config["tracking"]["uri"].startswith("http://me:***@")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_keys_are_made_safe():
    assert recording.safe_key("ndcg@5- [a]=(b)+%,血糖") == "ndcg_at_5- _a___b____血糖"
