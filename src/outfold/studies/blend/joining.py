"""Joins finished runs into one, as if their models had been trained together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self, TypeVar

import numpy as np

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective, Predictions
from outfold.engine.cross_validation import post_process
from outfold.engine.ensemble import Ensemble
from outfold.engine.scoring import with_details
from outfold.engine.validation import FitRecord, OutOfFold, Validation
from outfold.errors import UserError
from outfold.hashing.fingerprint import fingerprint
from outfold.metrics.metric import Metric
from outfold.runs.predictor import Predictor
from outfold.runs.run import Run
from outfold.studies.shared_rows import require_same_rows

T = TypeVar("T")


@dataclass(frozen=True)
class Part:
    """A run, with the names that its models go by in the blend."""

    run: Run
    names: dict[str, str]

    def renamed(self, by_model: Mapping[str, T]) -> dict[str, T]:
        return {self.names[name]: each for name, each in by_model.items() if name in self.names}

    def ensembles(self, originals: Sequence[Ensemble]) -> list[Ensemble]:
        return [
            replace(
                each, members=tuple(replace(one, models=self.renamed(one.models)) for one in each.members)
            )
            for each in originals
        ]

    def fits(self, seeds: Sequence[int]) -> list[FitRecord]:
        in_blend = dict(zip(self.run.validation.oof.seeds, seeds, strict=False))
        return [
            replace(fit, model=self.names[fit.model], seed=in_blend[fit.seed], reused=True)
            for fit in self.run.validation.fits
            if fit.seed in in_blend  # not one that seconds= added
        ]


@dataclass(frozen=True)
class Blend:
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Self:
        """A model whose name is taken gets a number: lightgbm, lightgbm_2."""
        require_same_rows(runs)
        parts, taken = [], set[str]()
        for at, run in enumerate(runs):
            for earlier in runs[:at]:
                _require_folds_of_one_kind(earlier, run)
                _require_same_reading(earlier, run)
            predictions, names = run.validation.oof.predictions, {}
            for name in (*predictions.scores, *predictions.auxiliary):
                numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
                names[name] = next(each for each in numbered if each not in taken)
                taken.add(names[name])
            parts.append(Part(run, names))
        return cls(tuple(parts))

    def validation(self, post_processing: PostProcessing, metric: Metric) -> Validation:
        oof, task = self._out_of_fold(), self.parts[0].run.validation.task
        metric.check(oof.truth)
        post_processing.blender.check(list(oof.predictions.scores))
        post_processing.decision.check(
            list(oof.predictions.auxiliary), Objective(task.name, metric, oof.truth)
        )
        fits = [fit for part in self.parts for fit in part.fits(oof.seeds)]
        record = self.parts[0].run.validation.record
        validation = post_process(oof, task, post_processing, metric, tuple(fits))
        return replace(with_details(validation, metric), record=record)

    def predictor(self, post_processing: PostProcessing) -> Predictor:
        ensembles = [each for part in self.parts for each in part.ensembles(part.run.predictor.ensembles)]
        times = [time for part in self.parts if (time := part.run.predictor.last_time) is not None]
        first = self.parts[0].run.predictor
        return replace(
            first,
            ensembles=tuple(ensembles),
            post_processing=post_processing,
            last_time=max(times, default=None),
        )

    def fold_models(self) -> tuple[Ensemble, ...] | None:
        """None where they are the predictor's."""
        ensembles = tuple(each for part in self.parts for each in part.ensembles(part.run.fold_models))
        saved = all(part.run.fold_models is part.run.predictor.ensembles for part in self.parts)
        # `Run.fold_models` tells a refit by its count of members, so unequal counts are saved too.
        return None if saved and len({len(each.members) for each in ensembles}) == 1 else ensembles

    def _out_of_fold(self) -> OutOfFold:
        """Seeds pair up by position, under the numbers of the run with the most. Others take turns."""
        oofs = [part.run.validation.oof for part in self.parts]
        seeds = max((oof.seeds for oof in oofs), key=len)
        by_seed = [
            self._joined([oof.seed_predictions[place % len(oof.seeds)] for oof in oofs])
            for place in range(len(seeds))
        ]
        predictions = self._joined([oof.predictions for oof in oofs])
        own_folds = {
            name: oof.folds_of(model)
            for part, oof in zip(self.parts, oofs, strict=True)
            for model, name in part.names.items()
            if not np.array_equal(oof.folds_of(model), oofs[0].fold)
        }
        return replace(
            oofs[0],
            predictions=predictions,
            seed_predictions=tuple(by_seed),
            seeds=seeds,
            honest=all(oof.honest for oof in oofs),
            own_folds=own_folds,
        )

    def _joined(self, predictions: Sequence[Predictions]) -> Predictions:
        scores, auxiliary = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for part, each in zip(self.parts, predictions, strict=True):
            scores |= part.renamed(each.scores)
            auxiliary |= part.renamed(each.auxiliary)
        return replace(predictions[0], scores=scores, auxiliary=auxiliary)


def _require_folds_of_one_kind(first: Run, other: Run) -> None:
    """Another shuffle is no leak: each model's score for a row still comes from a fit that never saw it."""
    ours, theirs = first.validation.oof, other.validation.oof
    if np.array_equal(ours.row, theirs.row) and np.array_equal(ours.fold, theirs.fold):
        return
    if ours.constraints.time is not None or fingerprint(ours.constraints) != fingerprint(theirs.constraints):
        raise UserError(
            f"{first.folder} and {other.folder} have different folds, which follow a time or keep different "
            "rows apart, so their blend could not be scored honestly. Train both with the same splitter and "
            "roles; splitter.seed may differ."
        )


def _require_same_reading(earlier: Run, later: Run) -> None:
    """A blend reads its input once, as its first run did, and all its models share that."""
    first = earlier.predictor.schema
    unread = (*first.roles.target, first.roles.weight, first.roles.fold)
    for schema in (each.schema for each in later.predictor.ensembles):
        for name, format in schema.formats.items():
            other = first.formats.get(name, format)
            if other.kind != format.kind and not (format.as_written or other.as_written):
                raise UserError(
                    f"{earlier.folder} and {later.folder} read the column '{name}' in different ways. "
                    "Train both with the same dataset.categorical."
                )
            if name in unread and name in schema.inputs:
                raise UserError(
                    f"'{name}' is a feature of {later.folder}, and a target, weight or fold of "
                    f"{earlier.folder}. Train both with the same role for it."
                )
