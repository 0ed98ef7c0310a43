"""Reloads a saved model, and fails the run unless each of its parts gives what was validated."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Predictions
from outfold.data.table import Table
from outfold.engine.ensemble import Ensemble, Member
from outfold.engine.jobs import Fit
from outfold.engine.runner import Runner
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline, with_history
from outfold.hashing.fingerprint import fingerprint
from outfold.models.model import Model
from outfold.models.probe import Probe, probe_of, probe_rows
from outfold.runs import storage
from outfold.runs.encoding import Encoded
from outfold.runs.predictor import Predictor
from outfold.runs.run import Run
from outfold.tasks.dataset import Dataset

# Float32 sums differ with the size of the batch, by far less than either of these.
_SHARE_OF_SPREAD, _SHARE_OF_SIZE = 1e-3, 1e-5
# Rounding may send a row to another neighbour or leaf. A fault moves more rows than this.
_SHARE_OF_STRAY_ROWS = 0.25
_NEIGHBOURING_ROWS = 2000
_KEEP_STATE = (
    "Keep all that it needs in attributes whose names do not start with `_`, and draw no random numbers."
)


@dataclass(frozen=True)
class ReloadCheck:
    """Checks feature steps and models on the probes that their fits carry.

    What has passed is noted in the cache under its saved state, so a rerun imports no library to check it.
    """

    dataset: Dataset
    runner: Runner
    step_names: Callable[[Pipeline], Sequence[str]]  # gives the name in the config of each of its steps

    @cached_property
    def checking_runner(self) -> Runner:
        """The runner, made to refuse a model or a step that cannot be saved as soon as it is first fitted."""
        return replace(self.runner, check_first_fit=self.check_first_fit)

    def check_first_fit(self, name: str, fit: Fit) -> None:
        """Tries saving a user's steps and model at once, so that no more is trained in vain."""
        steps = [
            _saved_and_loaded(f"features.{label}", step)
            for label, step in zip(self.step_names(fit.pipeline), fit.pipeline.steps, strict=True)
        ]
        if any(loaded is not step for loaded, step in zip(steps, fit.pipeline.steps, strict=True)):
            self._check_pipeline(replace(fit.pipeline, steps=tuple(steps)), fit.pipeline, probe_of(fit.model))
        if (model := _saved_and_loaded(f"model.{name}", fit.model)) is not fit.model:
            _check_model(name, model, fit.model)

    def check_run(self, run: Run, fold_models: Ensemble) -> None:
        """`run` has just been written, and still holds the predictor that was trained."""
        (saved,) = reload_predictor(run.folder, run.predictor, run.validation.oof.predictions).ensembles
        (original,) = run.predictor.ensembles
        loaded, trained = saved.members, original.members
        if original is not fold_models:  # a refit has no validated scores, so the last fold stands in for it
            (folds,) = storage.load(run.folder / "fold_models", storage.TRUST_ALL)
            loaded, trained = (*loaded, folds.members[-1]), (*trained, fold_models.members[-1])
        self._check_members(loaded, trained)

    def _check_members(self, loaded: Sequence[Member], trained: Sequence[Member]) -> None:
        cache, unchecked = self.runner.cache, {}
        for saved, member in zip(loaded, trained, strict=True):
            for name, seeds in member.models.items():
                for model, fitted in zip(saved.models[name], seeds, strict=True):
                    if not cache.get(key := _passed_key(model, probe_of(fitted).fit_key)):
                        unchecked[key] = name, model, fitted
        # Workers have the models' libraries imported. They score while this process checks the steps.
        passed = self.runner.engine.map(
            _reproduces, [(model, probe_of(fitted)) for _, model, fitted in unchecked.values()]
        )
        for saved, member in zip(loaded, trained, strict=True):
            first = next(iter(member.models.values()))[0]
            self._check_pipeline(saved.pipeline, member.pipeline, probe_of(first))
        for (key, (name, model, fitted)), reproduces in zip(unchecked.items(), passed, strict=True):
            if not reproduces:
                _check_model(name, model, fitted)
            cache.put(key, True)

    def _check_pipeline(self, loaded: Pipeline, trained: Pipeline, probe: Probe) -> None:
        if self.runner.cache.get(key := _passed_key(loaded, probe.features_key)):
            return
        table, reproduces = self.dataset.task.visible(self.dataset.table), False
        rows = _with_context(trained, table, probe.rows)
        with suppress(Exception):  # the check of each step raises it again, with the step's name
            found = loaded.transform_rows(table.take(rows), np.searchsorted(rows, probe.rows))
            reproduces = not _differing(found.values, probe.features.values, by_column=True).any()
        if not reproduces:
            self._check_each_step(loaded, trained, table, rows)
        self.runner.cache.put(key, True)

    def _check_each_step(self, loaded: Pipeline, trained: Pipeline, table: Table, rows: np.ndarray) -> None:
        """Both forms of a step get the same input, so one step's rounding is not blamed on the next."""
        neighbours = _with_context(trained, table, np.arange(min(len(table), _NEIGHBOURING_ROWS)))
        wider = np.union1d(rows, neighbours)
        table, at = table.take(wider), np.searchsorted(wider, rows)
        for name, saved, step in zip(self.step_names(trained), loaded.steps, trained.steps, strict=True):
            part, among_others = f"features.{name}", step.transform(table)
            with _blaming(part):
                alone = saved.transform(table.take(at)).values
                if _differing(saved.transform(table).values, among_others.values, by_column=True).any():
                    raise _mismatch(part, "gives other features once it is saved and loaded", _KEEP_STATE)
            if _differing(alone, among_others.values[at], by_column=True).mean() > _SHARE_OF_STRAY_ROWS:
                raise _mismatch(
                    part,
                    "gives a row other features in another batch of rows",
                    "If it reads other rows, set row_wise = False in its class, or a lookback that is long enough.",
                )
            table = replace(table, features=among_others)


def require_savable(post_processing: PostProcessing) -> None:
    """Refuses by name a user's blender or decision rule that holds what cannot be saved."""
    _saved_and_loaded("The blender", post_processing.blender)
    _saved_and_loaded("The decision rule", post_processing.decision)


def reload_predictor(folder: Path, trained: Predictor, predictions: Predictions) -> Predictor:
    """The run's saved model, checked in all but its steps and models. `predictions` are out of fold."""
    loaded = Predictor.load(folder, storage.TRUST_ALL)
    for saved, ensemble in zip(loaded.ensembles, trained.ensembles, strict=True):
        _require_same_state("the reading of the table", saved.schema, ensemble.schema)
        _require_same_state("the end of each series", saved.tail, ensemble.tail)
        _require_same_state("the task", saved.task, ensemble.task)
    _check_post_processing(
        loaded.post_processing,
        trained.post_processing,
        predictions.take(probe_rows(len(next(iter(predictions.scores.values()))))),
    )
    return loaded


def check_copies(loaded: Sequence[Ensemble], originals: Sequence[Ensemble]) -> None:
    """For a blend, which has no table: its steps and models must be the very ones that its runs saved."""
    for saved, ensemble in zip(loaded, originals, strict=True):
        for copy, member in zip(saved.members, ensemble.members, strict=True):
            _require_same_state(f"the features of {', '.join(member.models)}", copy.pipeline, member.pipeline)
            for name, seeds in member.models.items():
                _require_same_state(f"model.{name}", copy.models.get(name), seeds)


def _check_post_processing(loaded: PostProcessing, trained: PostProcessing, predictions: Predictions) -> None:
    blended = trained.blender.apply(predictions)
    score = trained.calibrator.apply(blended)
    stages: dict[str, Callable[[PostProcessing], np.ndarray]] = {
        "the blender": lambda post_processing: post_processing.blender.apply(predictions),
        "the calibration": lambda post_processing: np.hstack(
            [post_processing.calibrator.apply(blended), *post_processing.calibrator.bounds(score).values()]
        ),
        "the decision rule": lambda post_processing: post_processing.decision.apply(score, predictions),
    }
    for part, output_of in stages.items():
        with _blaming(part):
            if _differing(output_of(loaded), output_of(trained)).any():
                raise _mismatch(part, "gives other results once it is saved and loaded", _KEEP_STATE)


def _reproduces(model: Model, probe: Probe) -> bool:
    with suppress(Exception):  # `_check_model` raises it again, with the model's name
        return not _differing(model.predict(probe.features), probe.output).any()
    return False


def _check_model(name: str, loaded: Model, trained: Model) -> None:
    part, probe = f"model.{name}", probe_of(trained)
    with _blaming(part):
        found = loaded.predict(probe.features)
        if _differing(found, trained.predict(probe.features)).any():
            raise _mismatch(part, "gives other scores once it is saved and loaded", _KEEP_STATE)
    if _differing(found, probe.output).mean() > _SHARE_OF_STRAY_ROWS:
        raise _mismatch(
            part,
            "predicts other scores than it gave in training",
            "Check its settings. In a model of your own, a row's score must not depend on the other rows.",
        )


def _saved_and_loaded(part: str, value: Any) -> Any:
    """What is all built in comes back as it is: the check at the end of the run is enough for that."""
    with tempfile.TemporaryDirectory() as scratch, _blaming(part):
        try:
            if Encoded.of(value).is_built_in:
                return value
            storage.save(value, Path(scratch))
            return storage.load(Path(scratch), storage.TRUST_ALL)
        except UserError as error:
            raise UserError(f"{part} cannot be saved. {error}") from error


def _passed_key(loaded: object, trained_key: str) -> str:
    return f"reloaded-{fingerprint(Encoded.of(loaded).digest, trained_key)}"


def _with_context(pipeline: Pipeline, table: Table, rows: np.ndarray) -> np.ndarray:
    """The rows and all those that their features depend on, in the table's order."""
    if pipeline.lookback and (time := table.codes("time")) is not None:
        kept = with_history(table, rows, pipeline.lookback)
        return kept[time[kept] <= time[rows].max()]
    if (unit := pipeline.independent_units(table)) is None:
        return np.arange(len(table))
    return np.flatnonzero(np.isin(unit, unit[rows]))


def _differing(found: np.ndarray, expected: np.ndarray, by_column: bool = False) -> np.ndarray:
    """For each row, whether it differs by more than rounding. With `by_column`, each has its own scale."""
    found, expected = (np.asarray(each, np.float64) for each in (found, expected))
    if found.shape != expected.shape:
        return np.ones(len(expected), bool)
    finite, axis = np.where(np.isfinite(expected), expected, 0), 0 if by_column else None
    allowed = _SHARE_OF_SPREAD * finite.std(axis) + _SHARE_OF_SIZE * np.abs(finite).max(axis)
    close = np.isclose(found, expected, rtol=0, atol=allowed, equal_nan=True)
    return np.asarray(~close.reshape(len(expected), -1).all(axis=1))


def _require_same_state(part: str, loaded: object, trained: object) -> None:
    if Encoded.of(loaded).digest != Encoded.of(trained).digest:
        raise _mismatch(part, "changed in saving and loading", "Check the disk, and run again.")


def _mismatch(part: str, what: str, fix: str) -> UserError:
    return UserError(f"The saved model would not give the validated scores: {part} {what}. {fix}")


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError, MemoryError):
        raise
    except Exception as error:
        what = f"fails once it is saved and loaded ({type(error).__name__}: {error})"
        raise _mismatch(part, what, _KEEP_STATE) from error
