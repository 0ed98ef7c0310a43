"""A run folder, read lazily."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import yaml

from outfold import notebook
from outfold.data.frames import TableLike, as_source
from outfold.engine.ensemble import Ensemble
from outfold.engine.validation import Validation
from outfold.errors import UserError
from outfold.metrics.catalogue import find_metric, user_function
from outfold.metrics.metric import Metric
from outfold.runs import storage, upgrades
from outfold.runs.folder import FINISHED, whole_run
from outfold.runs.predictor import Notify, Predictor

if TYPE_CHECKING:
    from outfold.forecast.request import ForecastRequest

# Every run's config has these, and `tracking` comes after all that is read, so a cut file lacks one.
_CONFIG_GROUPS = ("task", "dataset", "features", "model", "blender", "decision", "tracking")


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
class Run:
    """A finished run, as `outfold.train` and `outfold.load` give it.

    Attributes
    ----------
    folder : where it lies
    info : the content of run.json
    metrics : the content of metrics.json
    trust : the classes and functions, other than outfold's own, that it may import
    """

    folder: Path
    info: RunInfo
    metrics: dict[str, float]
    trust: Collection[str] = ()
    versions: dict[str, int] = field(default_factory=dict)  # of run.json and config.yaml, as they were saved

    @classmethod
    def open(cls, folder: str | Path, trust: Collection[str] = ()) -> Self:
        """Reads metrics.json and run.json. Raises a UserError if `folder` holds no finished run."""
        folder = whole_run(Path(folder))
        if not (folder / FINISHED).is_file():
            state = "is not a finished run" if folder.is_dir() else "does not exist"
            raise UserError(f"{folder} {state}. Give the run folder that train printed.")
        with storage.reading(path := folder / FINISHED):
            metrics = dict(json.loads(path.read_bytes()))
        with storage.reading(path := folder / "run.json"):
            info = dict(json.loads(path.read_bytes()))
            storage.check_format(info["format"], versions := info.pop("versions", {}), folder)
            upgrades.upgrade_file(path.name, info, versions)
            return cls(folder, RunInfo(**info), metrics, trust, versions)

    def __repr__(self) -> str:
        return f"Run('{self.folder}', {self.info.metric_name}={self.value:.4f})"

    def _repr_html_(self) -> str:
        """What `outfold train` prints."""
        name, metrics = self.info.metric_name, self.metrics
        rows = [
            [key, metrics[key], notebook.span(metrics.get(f"{key}_low"), metrics.get(f"{key}_high"))]
            for key in dict.fromkeys([name, *metrics])
            if not key.endswith(("_low", "_high"))
        ]
        tables = [notebook.table(["metric", "value", "95% interval"], rows)]
        with suppress(UserError):  # its folder has gone, or it holds a class that is not trusted
            weights = self.validation.post_processing.blender.weights_
            models = [[key, value, f"{weights[key]:.2f}"] for key, value in self.validation.by_model.items()]
            tables.append(notebook.table(["model", name, "weight"], models))
        return notebook.card(
            f"{name} {notebook.cell(self.value)}: {self.folder}", *tables, notes=self.info.notes
        )

    @property
    def value(self) -> float:
        """The honest value of the run's metric."""
        return self.metrics[self.info.metric_name]

    @cached_property
    def config(self) -> dict[str, Any]:
        """The resolved config, with today's keys and paths."""
        with storage.reading(path := self.folder / "config.yaml"):
            config = dict(yaml.safe_load(path.read_bytes()) or {})
            upgrades.upgrade_file(path.name, config, self.versions)
            if missing := [group for group in _CONFIG_GROUPS if group not in config]:
                raise KeyError(missing[0])
        return config

    @cached_property
    def metric(self) -> Metric:
        """The run's metric. A user's function must be in `trust`."""
        storage.require_trust([path] if (path := user_function(self.info.metric)) else [], self.trust)
        return find_metric(self.info.metric, self.info.task, self.info.maximise)

    @cached_property
    def oof(self) -> pd.DataFrame:
        """For each validated row: `row`, `fold`, the target, each model's score, `blend` and `prediction`.

        A run on a DataFrame keeps those rows' index.
        """
        with storage.reading(path := self.folder / "oof.parquet"):
            return pd.read_parquet(path)

    @cached_property
    def validation(self) -> Validation:
        """The out-of-fold predictions as arrays, with the record of each fit."""
        return storage.load(self.folder / "validation", self.trust)

    @cached_property
    def predictor(self) -> Predictor:
        """The saved model."""
        return Predictor.load(self.folder, self.trust)

    @cached_property
    def fold_models(self) -> tuple[Ensemble, ...]:
        """The models behind the out-of-fold scores. They are the saved model, unless that is a refit."""
        apart, folds = self.folder / "fold_models", len({fit.fold for fit in self.validation.fits})
        if apart.exists() or any(len(each.members) != folds for each in self.predictor.ensembles):
            return storage.load(apart, self.trust)
        return self.predictor.ensembles

    def predict(
        self,
        source: TableLike,
        in_sample: bool = False,
        notify: Notify | None = None,
        request: "ForecastRequest | None" = None,
        members: bool = False,
    ) -> pd.DataFrame:
        """Scores new rows.

        Parameters
        ----------
        source : a table or a file's path; columns are matched by name, and an array's by position
        in_sample : allow rows that are no later than the training rows
        notify : called with a sentence for each repair that the input needed
        request : for a forecast, its origins and what is known of the future
        members : add each model's own score

        Returns
        -------
        The scores and the prediction for each row, in order and with a DataFrame's index.
        """
        source = as_source(source, self.predictor.schema.inputs)
        return self.predictor.predict(source, in_sample, notify, request, members)
