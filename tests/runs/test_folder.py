import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import outfold
from outfold import UserError
from outfold.runs.folder import claimed

HERE = ["model=linear", "hydra.run.dir=run"]


def test_a_finished_run_is_replaced_only_on_request_and_only_by_a_finished_one(train, make_table):
    first = train(make_table(100), *HERE).metrics
    with pytest.raises(UserError, match="holds a finished run"):
        train(make_table(100, seed=1), *HERE)
    with pytest.raises(UserError, match="only one class"):
        train(make_table(100).assign(y=1), *HERE, "overwrite=true")
    assert outfold.load("run").metrics == first
    assert train(make_table(100, seed=1), *HERE, "overwrite=true").metrics != first


def test_the_users_own_files_are_not_replaced(train, make_table):
    Path("run/model").mkdir(parents=True)
    with pytest.raises(UserError, match="already has model"):
        train(make_table(100), *HERE)


def test_two_runs_cannot_share_a_folder(train, make_table):
    with claimed(Path("run")), pytest.raises(UserError, match="Another run is writing"):
        train(make_table(100), *HERE)


def test_a_folder_that_cannot_be_written_is_refused_at_once(train, make_table):
    Path("run").write_text("a file, where a folder should be")
    with pytest.raises(UserError, match="Cannot write to run"):
        train(make_table(100), *HERE)


def test_a_disk_that_fills_up_leaves_no_half_written_run():
    command = [Path(sys.executable).with_name("outfold"), "train", *HERE, "tracking=none", "engine.cores=1"]
    done = subprocess.run(
        [*command, "dataset.rows=2000", "dataset.features=4"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "error: File too large.")
    assert not Path("run").exists() and not list(Path("outputs/cache").glob("*.partial"))


@pytest.mark.parametrize("file", ["state.json", "arrays.safetensors", "0.bin"])
def test_a_cut_file_is_never_taken_as_whole(train, make_table, file):
    path = train(make_table(100)).folder / "model" / file
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UserError, match="damaged or incomplete"):
        outfold.predict(path.parent, make_table(5))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"format": 99}, "format 99.*Upgrade outfold"),
        ({"value": {"class": "subprocess.Popen", "state": {}}}, r"trust=\[subprocess.Popen\]"),
        ({"value": {"class": "outfold.runs.storage.Path", "state": {}}}, "not a data class of outfold"),
    ],
)
def test_only_known_formats_and_our_own_classes_load(train, make_table, change, message):
    state = train(make_table(100), *HERE).folder / "model" / "state.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | change))
    with pytest.raises(UserError, match=message):
        outfold.predict("run", make_table(5))


def test_a_runs_config_calls_nothing_that_is_not_trusted(train, make_table):
    config = train(make_table(100), *HERE, holdout=0.2).folder / "config.yaml"
    config.write_text(config.read_text().replace("rename: []", "rename: [{_target_: os.mkdir, path: made}]"))
    with pytest.raises(UserError, match=r"trust=\[os.mkdir\]"):
        outfold.evaluate_holdout("run", make_table(100))
    assert not Path("made").exists()


def test_a_run_opens_after_a_kill_in_the_middle_of_an_overwrite(train, make_table):
    train(make_table(100), *HERE)
    new = train(make_table(100, seed=1), "model=linear")
    scores = new.predict(make_table(5))
    new.folder.rename("run/.incoming")
    Path("run/metrics.json").unlink()
    assert outfold.load("run").metrics == new.metrics
    assert outfold.predict("run", make_table(5)).equals(scores)


def test_a_run_keeps_the_direction_that_it_recorded(train, make_table):
    path = "sklearn.metrics.max_error"
    info = train(make_table(100, "regression"), *HERE, f"metric={path}").folder / "run.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"maximise": True}))
    assert outfold.load("run", trust=[path]).metric.maximise
