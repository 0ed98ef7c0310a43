"""The one boosting loop. LightGBM and XGBoost supply only what differs between them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from outfold.data.table import Features, Table, Targets
from outfold.errors import UserError
from outfold.models.auto_parameters import Capacity, tree_capacity
from outfold.models.column_settings import by_name, by_position, constrained, made_from
from outfold.models.iterative import Auto, Iterative, require_positive
from outfold.models.losses import Link, custom_gradients
from outfold.models.model import FoldData, Trace, resolve_auto

# From the training rows' margins to the gradient and the hessian.
Descent = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_ROUNDS_BETWEEN_CHECKS = 3


class Growing(Protocol):
    """A booster in training."""

    def add_round(self, descent: Descent | None) -> None: ...
    def eval_margin(self) -> np.ndarray: ...
    def saved(self, rounds: int) -> bytes: ...


@dataclass(kw_only=True)
class Boosted(Iterative):
    # The library's settings that go by column, each with the value for a column that is not named.
    column_settings: ClassVar[dict[str, object]] = {}

    rounds: int
    learning_rate: float | Auto
    max_bin: int | Auto
    extra: dict[str, Any] = field(default_factory=dict)  # any other parameter of the library
    booster_: bytes = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        """Also ties the settings that go by column to the table's names, before any step moves a column."""
        extra = {self._main_name(key): value for key, value in self.extra.items() if value is not None}
        for key in extra.keys() & self.column_settings:
            extra[key] = by_name(key, extra[key], table.features.columns)
        self.extra = extra
        return True

    def check(self, targets: Targets) -> None:
        super().check(targets)
        require_positive(self, "rounds", "learning_rate")
        if "dart" in self.extra.values():
            raise UserError(
                "dart rewrites its earlier trees, so no best round can be kept. Use the default booster."
            )

    def fit(self, data: FoldData, seed: int) -> Trace:
        link = Link.fit(data.targets)
        self.link_ = self._link_for(link, data.targets)
        label, eval_label = (_flat(link.label(each.y)) for each in (data.targets, data.eval_targets))
        weight, gradients = data.targets.weight[:, 0], custom_gradients(self.objective, seed)
        descent = None if gradients is None else lambda margin: gradients(label, margin, weight)
        capacity = tree_capacity(data)
        resolve_auto(self, max_bin=capacity.bins)
        booster = self._start(self._within_constraints(data), label, eval_label, capacity, seed)
        stopping = self._early_stopping(data)
        for done in range(1, self.rounds + 1):
            booster.add_round(descent)
            due = done % _ROUNDS_BETWEEN_CHECKS == 0 or done == self.rounds
            if due and stopping.should_stop(done, lambda: self._output(booster.eval_margin())):
                break
        self.booster_ = booster.saved(stopping.best_round)
        return stopping.trace

    def predict(self, features: Features) -> np.ndarray:
        return self._output(self.margin(features.values))

    def margin(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _start(
        self, data: FoldData, label: np.ndarray, eval_label: np.ndarray, capacity: Capacity, seed: int
    ) -> Growing:
        raise NotImplementedError

    def _main_name(self, key: str) -> str:
        """The library's own name for a setting that goes by column, which `key` may be an alias of."""
        return key

    def _extra_for(self, features: Features) -> dict[str, Any]:
        """`extra` as the library takes it."""
        placed = {
            key: by_position(key, self.extra[key], features.columns, neutral)
            for key, neutral in self.column_settings.items()
            if key in self.extra
        }
        return {key: value for key, value in (self.extra | placed).items() if value != []}

    def _within_constraints(self, data: FoldData) -> FoldData:
        """Flattens the features made of a constrained column: a split on one would get round the rule."""
        names = constrained(self.extra)
        if not (derived := made_from(names, data.features.columns) if names else []):
            return data
        values = data.features.values.copy()
        values[:, derived] = 0
        return replace(data, features=replace(data.features, values=values), made={})

    def _output(self, margin: np.ndarray) -> np.ndarray:
        return self.link_(margin.reshape(-1, len(self.link_.offset)))

    def _link_for(self, link: Link, targets: Targets) -> Link:
        if not targets.has_classes:
            return link
        if self.objective == "loss":  # the libraries put the base rate into the trees
            return replace(link, offset=np.zeros_like(link.offset) - self._weighting_shift)
        # Pearson's margins are in standard deviations of the label; this is their slope in log odds.
        return replace(link, scale=1 / float(targets.y.std())) if self.objective == "pearson" else link


def _flat(label: np.ndarray) -> np.ndarray:
    return label[:, 0] if label.shape[1] == 1 else label.argmax(axis=1)
