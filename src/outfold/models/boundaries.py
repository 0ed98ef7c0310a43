"""Models that learn a number as several questions of the form "is it above b?"."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import Features, Table, Targets
from outfold.errors import UserError
from outfold.models.model import FoldData, Model, Trace
from outfold.numerics.boundaries import boundaries_of


@dataclass(kw_only=True)
class Boundaries(Model):
    """The probability of lying above each boundary. It advises the tails rule, and does not vote."""

    tasks = ("regression",)
    is_blended = False

    classifier: Model
    at: list[float] | None  # in the target's units
    quantiles: list[float]  # of the training targets, where `at` is not given
    classifiers_: list[Model | float] = field(
        init=False, repr=False
    )  # a number, where all training rows agree

    @property
    def seeded(self) -> bool:
        return self.classifier.seeded

    def applies_to(self, table: Table) -> bool:
        return self.classifier.applies_to(table)

    def check(self, targets: Targets) -> None:
        target = targets.truth.target
        if not isinstance(given := self.quantiles if self.at is None else self.at, list) or not given:
            raise UserError(f"the boundaries are {given}. Give a list, as in [0.9,0.98].")
        if self.at is None and not all(0 < share < 1 for share in self.quantiles):
            raise UserError(f"quantiles is {self.quantiles}. Give shares between 0 and 1.")
        if self.at is not None and not all(target.min() <= each < target.max() for each in self.at):
            raise UserError(
                f"at is {self.at}, but the target runs from {target.min():g} to {target.max():g}."
            )
        self.classifier.check(_above(targets, target.mean()))

    def fit(self, data: FoldData, seed: int) -> Trace:
        self.classifiers_, traces = [], []
        for number, boundary in enumerate(boundaries_of(data.targets.truth.target, self.at, self.quantiles)):
            question = replace(
                data,
                targets=_above(data.targets, boundary),
                eval_targets=_above(data.eval_targets, boundary),
                rounds=data.rounds[number : number + 1],
                restore=np.asarray,
                made={},  # bins carry their labels
            )
            classifier, trace = self._answer(question, seed)
            self.classifiers_.append(classifier)
            traces.append(trace)
        above = _without_crossings([trace.eval_output for trace in traces])
        rounds = tuple(max(trace.rounds, default=1) for trace in traces)
        return Trace(self._output(above), rounds, traces[0].curve, measure=traces[0].measure)

    def predict(self, features: Features) -> np.ndarray:
        return self._output(self.probabilities(features))

    def probabilities(self, features: Features) -> np.ndarray:
        """(rows, boundaries), never rising along a row."""
        return _without_crossings([_ask(each, features) for each in self.classifiers_])

    def _answer(self, question: FoldData, seed: int) -> tuple[Model | float, Trace]:
        classifier: Model | float = float(question.targets.y.mean())
        if np.ptp(question.targets.y):
            classifier = copy.deepcopy(self.classifier)
            if trace := classifier.fit(question, seed):
                return classifier, trace
        return classifier, Trace(_ask(classifier, question.eval_features))

    def _output(self, above: np.ndarray) -> np.ndarray:
        return above


@dataclass(kw_only=True)
class Ordinal(Boundaries):
    """Reads the same probabilities out as an expected value."""

    is_blended = True

    band_means_: np.ndarray = field(init=False, repr=False)

    def fit(self, data: FoldData, seed: int) -> Trace:
        target, y, weight = data.targets.truth.target, data.targets.y[:, 0], data.targets.weight[:, 0]
        boundaries = boundaries_of(target, self.at, self.quantiles)
        band = np.searchsorted(boundaries, target)
        mass = np.bincount(band, weight)
        filled = np.flatnonzero(mass)  # tied targets can leave a band empty
        means = np.bincount(band, weight * y)[filled] / mass[filled]
        self.band_means_ = np.interp(np.arange(len(boundaries) + 1), filled, means)
        return super().fit(data, seed)

    def _output(self, above: np.ndarray) -> np.ndarray:
        return (self.band_means_[0] + above @ np.diff(self.band_means_))[:, None]


def _above(targets: Targets, boundary: float) -> Targets:
    label = (targets.truth.target > boundary).astype(np.int64)
    y = label.astype(np.float32)[:, None]
    return Targets("binary", "log", y, targets.weight, replace(targets.truth, target=label))


def _ask(classifier: Model | float, features: Features) -> np.ndarray:
    if isinstance(classifier, Model):
        return classifier.predict(features) if len(features) else np.zeros((0, 1))
    return np.full((len(features), 1), classifier)


def _without_crossings(by_boundary: list[np.ndarray]) -> np.ndarray:
    """Sorting can only bring crossed estimates nearer to the truth, which falls with the boundary."""
    return -np.sort(-np.hstack(by_boundary), axis=1)
