import time

import numpy as np
import pytest

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.config.ladder import build_ladder
from outfold.errors import UserError
from outfold.studies import climb

SMALL = [
    "model=[linear,forest,kernel]",
    "model.forest.trees=5",
    "model.kernel.search_rows=80",
    "splitter.folds=2",
]


@pytest.fixture(autouse=True)
def short_ladder(monkeypatch):
    monkeypatch.setattr(climb, "_MOST_SEEDS", 2)


def test_with_no_time_the_first_model_still_makes_a_whole_run(train, make_table):
    run = train(make_table(), *SMALL, "seconds=0.001")
    assert list(run.validation.by_model) == ["linear"]
    assert any("left out forest, kernel" in note and "took longer" in note for note in run.info.notes)
    assert len(outfold.load(run.folder).predict(make_table(5, seed=1))) == 5


@pytest.mark.parametrize("roles", [{}, {"time": "t", "horizon": 0}], ids=["shuffled", "dated"])
def test_more_time_reuses_the_fits_and_adds_seeds_that_the_saved_model_has(train, make_table, roles):
    frame = make_table(500, "regression").assign(t=np.arange(500))
    frame["y"] += 2 * np.sin(2 * frame["d"])
    short = train(frame, *SMALL, "seconds=0.001", **roles)
    long = outfold.load(train(frame, *SMALL, "seconds=10000", **roles).folder)
    assert long.metrics["fits_reused"] == short.metrics["fits_trained"]
    assert long.metrics["mse"] < 0.7 * short.metrics["mse"]
    assert max(len(seeds) for seeds in long.predictor.ensembles[0].members[0].models.values()) == 3
    assert type(long.validation.post_processing.blender).__name__ == ("Blender" if roles else "Stack")
    assert outfold.blend([short, long], ["tracking=none"]).metrics["mse"] < 0.8 * short.metrics["mse"]


def experiment_of(frame, *overrides):
    config = compose("train", ["dataset=file", "dataset.target=y", "engine.cores=1", *overrides]).config
    return config, build_experiment(config, load_dataset(config, frame))


def test_a_fit_that_runs_out_of_time_is_given_up_and_not_cached(make_table, monkeypatch):
    config, experiment = experiment_of(make_table(), "model=lightgbm")
    arguments = experiment.dataset, experiment.folds[:1], experiment.models, experiment.seeds
    monkeypatch.setattr("outfold.engine.jobs.is_past", lambda deadline: False)  # so that it starts
    assert not build_runner(config).fit(*arguments, deadline=time.time() - 1)
    assert not any(fit.reused for fit in build_runner(config).fit(*arguments).values())


def test_every_rung_builds_and_keeps_the_runs_own_settings(make_table):
    variants = build_ladder(*experiment_of(make_table(), "seconds=9", "model.deep.layers=2")).variants
    assert variants.keys() == compose("ladder", []).config.keys()
    assert (variants["deep_smooth"].model.layers, variants["deep_smooth"].model.activation) == (2, "silu")
    assert (
        "catboost" not in build_ladder(*experiment_of(make_table(), "seconds=9", "model=lightgbm")).variants
    )


@pytest.mark.parametrize(
    "words", [["seconds=0"], ["seconds=2m"], ["seconds=9", "blender.weights=[1]"]], ids=str
)
def test_a_budget_that_cannot_be_kept_is_refused(train, make_table, words):
    with pytest.raises(UserError, match="seconds"):
        train(make_table(), *words)
