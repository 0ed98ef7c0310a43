"""A run folder, read lazily."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from outfold.data.schema import Source
from outfold.engine.assessment import Assessment
from outfold.engine.ensemble import Ensemble
from outfold.engine.experiment import FitRecord
from outfold.engine.out_of_fold import OutOfFold
from outfold.errors import UserError
from outfold.metrics.catalogue import find_metric, user_function
from outfold.metrics.metric import Metric
from outfold.runs import storage
from outfold.runs.folder import FINISHED, whole_run
from outfold.runs.forecasting import Outlook
from outfold.runs.predictor import Notify, Predictor
from outfold.tasks.task import Task


@dataclass(frozen=True)
class RunInfo:
    """The content of run.json."""

    format: int
    name: str
    overrides: list[str]
    sweep: str | None
    task: str
    metric: Any  # as the config gives it
    metric_name: str
    maximise: bool
    data_hash: str
    rows_hash: str  # equal for tables with the same rows and targets, whatever their features
    code_version: str
    notes: list[str]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Validation:
    """What reports, comparisons and blends of runs work from, without the data."""

    task: Task
    oof: OutOfFold
    assessment: Assessment
    fits: tuple[FitRecord, ...]


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    metrics: dict[str, float]
    trust: Collection[str] = ()

    @classmethod
    def open(cls, folder: str | Path, trust: Collection[str] = ()) -> Self:
        """`trust` names the classes and functions, other than outfold's own, that the run may import."""
        folder = whole_run(Path(folder))
        if not (folder / FINISHED).is_file():
            state = "is not a finished run" if folder.is_dir() else "does not exist"
            raise UserError(f"{folder} {state}. Give the run folder that train printed.")
        try:
            info, metrics = (json.loads((folder / name).read_bytes()) for name in ("run.json", FINISHED))
        except (OSError, ValueError) as error:
            raise UserError(f"{folder} is damaged ({error}). Copy it again, or train again.") from error
        storage.check_format(info["format"], folder)
        return cls(folder, RunInfo(**info), metrics, trust)

    def __repr__(self) -> str:
        return f"Run('{self.folder}', {self.info.metric_name}={self.value:.4f})"

    @property
    def value(self) -> float:
        """The honest value of the run's metric."""
        return self.metrics[self.info.metric_name]

    @cached_property
    def config(self) -> dict[str, Any]:
        return yaml.safe_load((self.folder / "config.yaml").read_bytes())

    @cached_property
    def metric(self) -> Metric:
        storage.require_trust([path] if (path := user_function(self.info.metric)) else [], self.trust)
        return find_metric(self.info.metric, self.info.task, self.info.maximise)

    @cached_property
    def oof(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "oof.parquet")

    @cached_property
    def validation(self) -> Validation:
        return storage.load(self.folder / "validation", self.trust)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.load(self.folder, self.trust)

    @cached_property
    def fold_models(self) -> tuple[Ensemble, ...]:
        """The models behind the out-of-fold scores. They are the saved model, unless that is a refit."""
        apart = self.folder / "fold_models"
        return storage.load(apart, self.trust) if apart.exists() else self.predictor.ensembles

    def predict(
        self,
        source: Source,
        in_sample: bool = False,
        notify: Notify | None = None,
        outlook: Outlook | None = None,
    ) -> pd.DataFrame:
        return self.predictor.predict(source, in_sample, notify, outlook)
