"""Fitted models with their features, as they score new rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from outfold.blending.predictions import Predictions
from outfold.data.schema import Schema
from outfold.data.table import Features, Table
from outfold.engine.jobs import Fit, FitName
from outfold.features.history.tail import Tail
from outfold.features.pipeline import Pipeline
from outfold.models.model import Model
from outfold.numerics.links import log_odds, probability_of
from outfold.processes import usable_threads
from outfold.startup import is_own_process
from outfold.tasks.dataset import Dataset
from outfold.tasks.task import Task, query_of

_ROWS_FOR_THREADS = 1000
_CELLS_FOR_THREADS = 4_000_000  # at most, since all members' features are then held at once


@dataclass(frozen=True)
class Member:
    """What one fold, or the refit, learned."""

    pipeline: Pipeline
    models: dict[str, tuple[Model, ...]]  # one for each seed

    def outputs(self, features: Features) -> dict[str, np.ndarray]:
        """Each model's mean output over its seeds. `features` come from this member's pipeline."""
        return {
            name: average([each.predict(features) for each in seeds]) for name, seeds in self.models.items()
        }


@dataclass(frozen=True)
class Ensemble:
    schema: Schema
    task: Task
    members: tuple[Member, ...]
    # The threshold is fitted on single members' scores. A mean of probabilities near 0 lies above most of
    # them, and so would cross it far more often than they do. A mean of log odds stays among them.
    averages_log_odds: bool = False
    tail: Tail | None = None  # where features look back in time

    @classmethod
    def of(cls, dataset: Dataset, fits: Mapping[FitName, Fit]) -> Self:
        pipelines = {name.fold: fit.pipeline for name, fit in fits.items()}
        models: dict[int, dict[str, tuple[Model, ...]]] = defaultdict(dict)
        for name, fit in fits.items():
            models[name.fold][name.model] = (*models[name.fold].get(name.model, ()), fit.model)
        members = tuple(Member(pipelines[fold], models[fold]) for fold in sorted(pipelines))
        task, tail = dataset.task, None
        if task.name != "forecast":  # whose input is always the whole history
            tail = Tail.of(task.visible(dataset.table), dataset.rows, [each.pipeline for each in members])
        return cls(dataset.schema, task, members, dataset.targets.has_classes and len(members) > 1, tail)

    @property
    def row_wise(self) -> bool:
        return all(each.pipeline.row_wise for each in self.members)

    def features(self, table: Table, rows: np.ndarray) -> Iterator[Features]:
        """Each member's, for the rows at these positions. The other rows and the tail are their context."""
        table = self.task.visible(table)
        if self.tail is not None:
            table, rows = self.tail.before(table, rows)
        return (each.pipeline.transform_rows(table, rows) for each in self.members)

    def predictions(self, table: Table, rows: np.ndarray | slice = slice(None)) -> Predictions:
        features = self.features(table, np.arange(len(table))[rows])
        if (
            is_own_process()
            and len(table) >= _ROWS_FOR_THREADS
            and table.features.values.size <= _CELLS_FOR_THREADS
        ):
            by_member = _outputs_in_threads(self.members, features)
        else:
            by_member = [each.outputs(own) for each, own in zip(self.members, features, strict=True)]
        models = {name: seeds[0] for name, seeds in self.members[0].models.items()}
        return as_predictions(self.pooled(by_member), models, self.task, table, rows)

    def pooled(self, by_member: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Each model's output, from those of the members."""
        by_model = {name: [each[name] for each in by_member] for name in by_member[0]}
        if not self.averages_log_odds:
            return {name: average(outputs) for name, outputs in by_model.items()}
        return {
            name: probability_of(average([*map(log_odds, outputs)])) for name, outputs in by_model.items()
        }


def _outputs_in_threads(
    members: tuple[Member, ...], features: Iterator[Features]
) -> list[dict[str, np.ndarray]]:
    """Each member's `outputs`, with a thread for each core. Most models predict on one."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(usable_threads(cpu_count())) as pool:
        started = [
            {
                name: [pool.submit(each.predict, own) for each in seeds]
                for name, seeds in member.models.items()
            }
            for member, own in zip(members, features, strict=True)
        ]
    return [
        {name: average([each.result() for each in seeds]) for name, seeds in one.items()} for one in started
    ]


def as_predictions(
    outputs: Mapping[str, np.ndarray],
    models: Mapping[str, Model],
    task: Task,
    table: Table,
    rows: np.ndarray | slice,
) -> Predictions:
    query = query_of(table)
    return Predictions(
        {name: task.restore(each, table, rows) for name, each in outputs.items() if models[name].is_blended},
        {name: each for name, each in outputs.items() if not models[name].is_blended},
        None if query is None else query[rows],
    )


def average(outputs: list[np.ndarray]) -> np.ndarray:
    return sum(outputs[1:], outputs[0]) / len(outputs)
