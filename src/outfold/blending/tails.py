"""Overrides the regressor for the rows that are most likely to lie in a rare high band."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.errors import UserError
from outfold.metrics.bootstrap import interval
from outfold.metrics.metric import Truth
from outfold.numerics.boundaries import boundaries_of

# The boundary's number, a cut on its classifier's score (so that a row can be scored alone), the value.
Override = tuple[int, float, float]

_CHECK_PARTS = 5
_COUNTS_TRIED = 12


@dataclass
class Tails(Decision):
    """For each boundary, the top N rows by its classifier get one value. N is chosen on out-of-fold rows.

    Some N always helps on the rows that chose it, so the override stays off unless it also helps, by more
    than a standard error, on parts of those rows that are left out in turn.
    """

    tasks = ("regression",)

    adviser: str
    at: list[float] | None
    quantiles: list[float]
    value: Literal["mean", "median", "best"]
    overrides_: list[Override] = field(init=False, repr=False)

    def check(self, auxiliary_models: list[str], objective: Objective) -> None:
        if self.adviser not in auxiliary_models:
            raise UserError(f"decision=tails needs the model '{self.adviser}'. Use experiment=tails.")

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        above = predictions.auxiliary.get(self.adviser)
        self.overrides_ = []
        if above is not None and self._helps(score, above, objective):
            self.overrides_ = self._choose(score, above, objective)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return (
            _overridden(score, predictions.auxiliary[self.adviser], self.overrides_)
            if self.overrides_
            else score[:, 0]
        )

    def metrics(
        self, score: np.ndarray, prediction: np.ndarray, objective: Objective, units: np.ndarray
    ) -> dict[str, float]:
        def gain(rows: np.ndarray | slice, truth: Truth) -> float:
            with_it, without = (
                objective.metric.measure(truth, score[rows], each[rows]) for each in (prediction, score[:, 0])
            )
            return objective.metric.sign * (with_it - without)

        low, high = interval(gain, objective.truth, units)
        return {
            f"{objective.metric.name}_without_override": objective.metric.measure(
                objective.truth, score, score[:, 0]
            ),
            "override_gain": gain(slice(None), objective.truth),
            "override_gain_low": low,
            "override_gain_high": high,
            "overrides": len(self.overrides_),
        }

    def _helps(self, score: np.ndarray, above: np.ndarray, objective: Objective) -> bool:
        rows, query = np.arange(len(score)), objective.truth.query
        part = (rows if query is None else np.unique(query, return_inverse=True)[1]) % _CHECK_PARTS
        if part.max() < _CHECK_PARTS - 1:
            return False
        gains = []
        for number in range(_CHECK_PARTS):
            rest, out = rows[part != number], rows[part == number]
            overridden = _overridden(
                score[out], above[out], self._choose(score[rest], above[rest], objective.take(rest))
            )
            gains.append(
                objective.take(out).signed_value(overridden[:, None])
                - objective.take(out).signed_value(score[out])
            )
        return bool(np.mean(gains) > np.std(gains, ddof=1) / np.sqrt(_CHECK_PARTS))

    def _choose(self, score: np.ndarray, above: np.ndarray, objective: Objective) -> list[Override]:
        """From the lowest boundary up, so that a higher band overrides a lower one."""
        target, chosen = objective.truth.target, list[Override]()
        band = np.searchsorted(boundaries_of(target, self.at, self.quantiles), target) - 1
        for boundary in np.unique(band[band >= 0]).tolist():
            falling = np.sort(above[:, boundary])[::-1]
            most = min(2 * np.sum(band >= boundary), len(target) - 1)
            options = [
                [(boundary, float(falling[count]), float(value))]
                for count in np.unique(np.geomspace(1, most, _COUNTS_TRIED).astype(int))
                for value in self._values(
                    target[band == boundary], target[above[:, boundary] > falling[count]]
                )
            ]
            chosen += max(
                [[], *options],
                key=lambda more: objective.signed_value(_overridden(score, above, chosen + more)[:, None]),
            )
        return chosen

    def _values(self, in_band: np.ndarray, picked: np.ndarray) -> list[np.floating]:
        if self.value != "best":
            return [np.mean(in_band) if self.value == "mean" else np.median(in_band)]
        return [centre(rows) for rows in (in_band, picked) if len(rows) for centre in (np.mean, np.median)]


def _overridden(score: np.ndarray, above: np.ndarray, overrides: list[Override]) -> np.ndarray:
    prediction = score[:, 0].copy()
    for boundary, cut, value in overrides:
        prediction[above[:, boundary] > cut] = value
    return prediction
