"""One way through: folds, fits, out-of-fold scores, the honest score, and the model to keep."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective
from outfold.data.schema import Schema
from outfold.engine.scoring import Assessment, assess
from outfold.engine.jobs import Fit
from outfold.engine.ensemble import Ensemble
from outfold.engine.validation import OutOfFold
from outfold.tasks.dataset import Dataset
from outfold.engine.runner import FitName, Runner
from outfold.errors import UserError
from outfold.metrics.metric import Metric
from outfold.models.model import Model
from outfold.dependence.find import Dependence
from outfold.splitters.folds import Fold, Splitter
from outfold.splitters.walk_forward import WalkForward


@dataclass(frozen=True)
class FitRecord:
    fold: int
    model: str
    seed: int
    rounds: tuple[int, ...]
    curve: np.ndarray  # (checks, 2): the round, and what early stopping watched
    seconds: float
    reused: bool


@dataclass(frozen=True)
class Result:
    oof: OutOfFold
    assessment: Assessment
    fold_models: Ensemble
    final_models: Ensemble  # the fold models, or the refit
    fits: tuple[FitRecord, ...]
    refits: tuple[FitRecord, ...]


@dataclass
class Stopwatch:
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = time.perf_counter() - start


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    schema: Schema
    dependence: Dependence
    holdout: np.ndarray  # positions in the file of the rows that were set aside
    splitter: Splitter
    models: dict[str, Model]
    seeds: tuple[int, ...]
    post_processing: PostProcessing
    metric: Metric
    refit: bool
    notes: tuple[str, ...] = ()  # about the table
    # The same with the default folds, where the user's own ignore a dependence between the rows.
    careful: "Experiment | None" = None

    @cached_property
    def folds(self) -> list[Fold]:
        return self.dataset.folds(self.splitter)

    def check(self) -> None:
        """Raises whatever can be known to be wrong before training."""
        task, targets = self.dataset.task.name, self.dataset.targets.take(self.dataset.rows)
        if not self.seeds or len(set(self.seeds)) < len(self.seeds):
            raise UserError(f"seeds={list(self.seeds)} must list distinct seeds, as in seeds=[0,1,2].")
        for name, model in self.models.items():
            try:
                if task not in model.tasks:
                    raise UserError(
                        f"it suits {' and '.join(model.tasks)}, not a {task} task. Choose another model."
                    )
                model.check(targets)
            except UserError as error:
                raise UserError(f"model.{name}: {error}") from error
        if not (blended_models := [name for name, model in self.models.items() if model.is_blended]):
            raise UserError("No model is chosen that gives a score. Add one, as in model=lightgbm.")
        self.metric.check(targets.truth)
        self.post_processing.blender.check(blended_models)
        self.post_processing.decision.check(
            [name for name in self.models if name not in blended_models], Objective(task, self.metric, targets.truth)
        )
        assert self.folds

    def run(self, runner: Runner, stopwatch: Stopwatch | None = None) -> Result:
        dataset, stage = self.dataset, (stopwatch or Stopwatch()).stage
        with stage("fits"):
            fits = runner.fit(dataset, self.folds, self.models, self.seeds)
        with stage("blend and score"):
            oof = OutOfFold.gather(dataset, self.folds, fits, self.seeds)
            assessment = assess(oof, self.post_processing, dataset.task, self.metric)
        if self.careful is not None:
            with stage("careful estimate"):
                assessment = _beside(assessment, self.careful.run(runner), self.metric.name)
                oof = replace(oof, honest=False)
        notes = dataset.task.fold_notes(dataset.targets, [fold.train for fold in self.folds])
        assessment = replace(assessment, notes=(*notes, *assessment.notes))
        final_models = fold_models = Ensemble.of(self.schema, dataset.task, fits)
        refits: dict[FitName, Fit] = {}
        if self.refit:
            with stage("refit"):
                rounds = {model: _typical_rounds(fits, model) for model in self.models}
                refits = runner.fit(
                    dataset, [Fold.refit_on(self._refit_rows())], self.models, self.seeds, rounds
                )
            final_models = Ensemble.of(self.schema, dataset.task, refits)
        return Result(oof, assessment, fold_models, final_models, _records(fits), _records(refits))

    def _refit_rows(self) -> np.ndarray:
        dataset = self.dataset
        if isinstance(self.splitter, WalkForward) and dataset.constraints.time is not None:
            return self.splitter.training_rows(
                dataset.dataset, dataset.constraints.time[dataset.rows].max() + 1
            )
        return dataset.rows


def _beside(assessment: Assessment, careful: Assessment, metric: str) -> Assessment:
    ends = [end for end in ("", "_low", "_high") if metric + end in careful.metrics]
    more = {f"{metric}_careful{end}": careful.metrics[metric + end] for end in ends}
    return replace(assessment, metrics=assessment.metrics | more)


def _typical_rounds(fits: Mapping[FitName, Fit], model: str) -> tuple[int, ...]:
    chosen = [fit.trace.rounds for name, fit in fits.items() if name.model == model]
    return tuple(np.ceil(np.mean(chosen, axis=0)).astype(int).tolist())


def _records(fits: Mapping[FitName, Fit]) -> tuple[FitRecord, ...]:
    return tuple(
        FitRecord(*name, fit.trace.rounds, np.array(fit.trace.curve).reshape(-1, 2), fit.seconds, fit.reused)
        for name, fit in fits.items()
    )
