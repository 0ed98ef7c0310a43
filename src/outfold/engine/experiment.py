"""What is to be cross-validated: a dataset, its splitter, the models, and what follows them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective
from outfold.errors import UserError
from outfold.metrics.metric import Metric
from outfold.models.model import Model
from outfold.splitters.folds import Cut, Fold, Splitter, make_folds
from outfold.splitters.walk_forward import WalkForward
from outfold.tasks.dataset import Dataset


@dataclass(frozen=True)
class Experiment:
    """A run's config as objects, none of them fitted yet."""

    dataset: Dataset
    splitter: Splitter
    models: dict[str, Model]
    seeds: tuple[int, ...]
    post_processing: PostProcessing
    metric: Metric
    refit: bool  # whether the saved model is a refit on all rows, or the fold models
    notes: tuple[str, ...] = ()  # about the table and its folds
    # The same with the default folds, where the user's own ignore a dependence between the rows.
    careful: "Experiment | None" = None
    may_drop: tuple[str, ...] = ()  # models that stop after the first fold, if the blend has no use for them
    more_seeds: dict[str, tuple[int, ...]] = field(default_factory=dict)  # by model, beyond `seeds`

    def with_models(self, models: dict[str, Model], more_seeds: dict[str, tuple[int, ...]]) -> "Experiment":
        """A copy that need not cut its folds again."""
        copy = replace(self, models=models, more_seeds=more_seeds)
        vars(copy)["folds"] = self.folds
        return copy

    @cached_property
    def folds(self) -> list[Fold]:
        return make_folds(self.splitter, self.dataset)

    @property
    def cuts(self) -> list[Cut]:
        return [(fold.train, fold.valid) for fold in self.folds]

    @property
    def refit_rows(self) -> np.ndarray:
        """All rows, or the latest window of a sliding splitter."""
        dataset, time = self.dataset, self.dataset.constraints.time
        if isinstance(self.splitter, WalkForward) and time is not None:
            return self.splitter.training_rows(dataset, time[dataset.rows].max() + 1)
        return dataset.rows

    def check(self) -> None:
        """Raises whatever can be known to be wrong before training."""
        self.dataset.check()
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
            [name for name in self.models if name not in blended_models],
            Objective(task, self.metric, targets.truth),
        )
        assert self.folds
