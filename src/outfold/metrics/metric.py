"""What a metric is, and what it is measured against."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from outfold.errors import UserError
from outfold.metrics.prices import Prices
from outfold.metrics.queries import share

_KEYS = {"query": "slice or dataset.group", "gain": "above", "prices": "time and dataset.price"}
_CUTS_WITHOUT_CURVE = 100

# Ranges that a metric's values lie in.
SHARE, CORRELATION, NOT_NEGATIVE, AT_MOST_ONE = (0.0, 1.0), (-1.0, 1.0), (0.0, np.inf), (-np.inf, 1.0)


@dataclass(frozen=True)
class Truth:
    """What a metric is measured against, with an entry for each row. A field is None without its role.

    Attributes
    ----------
    target : (rows,) class codes or numbers; (rows, outputs) for a forecast
    weight : `dataset.weight`, as the table has it
    query : a code for the slice, else the group, else the time; rows that share it are ranked together
    time, series : codes, in sorted order
    gain : the number that a binary label was cut from
    prices : of the whole table, whichever rows are taken, since a position earns the returns of later ones
    """

    target: np.ndarray
    weight: np.ndarray | None = None
    query: np.ndarray | None = None
    time: np.ndarray | None = None
    series: np.ndarray | None = None
    gain: np.ndarray | None = None
    prices: Prices | None = None

    def take(self, rows: np.ndarray) -> Self:
        by_row = {name: each for name, each in vars(self).items() if each is not None and name != "prices"}
        return replace(self, **{name: each[rows] for name, each in by_row.items()})


@dataclass(frozen=True)
class WeightedMean:
    """A metric that is a weighted mean of a value for each row, which a bootstrap need compute only once."""

    by_row: Callable[[Truth, np.ndarray], tuple[np.ndarray, np.ndarray]]
    over: Literal["query", "time"] = "query"  # the field of Truth whose rows share one value

    def __call__(self, truth: Truth, score: np.ndarray) -> float:
        return self.mean(*self.by_row(truth, score))

    @staticmethod
    def mean(values: np.ndarray, weights: np.ndarray) -> float:
        return values @ weights / weights.sum() if weights.any() else 0.0

    @staticmethod
    def by_part(values: np.ndarray, weights: np.ndarray, part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the total weight of each part of the rows, in the order of the parts' codes."""
        at = np.unique(part, return_inverse=True)[1]
        totals = np.bincount(at, weights)
        return share(np.bincount(at, values * weights), totals, 0.0), totals

    def keeps_whole(self, truth: Truth, part: np.ndarray) -> bool:
        """Whether no query or time lies in two parts, so that leaving parts out changes no row's value."""
        if (query := getattr(truth, self.over)) is None:
            return False
        part_of_query = np.zeros(query.max() + 2, part.dtype)  # a blank's code, -1, takes the last place
        part_of_query[query] = part
        return np.array_equal(part_of_query[query], part)


@dataclass(frozen=True)
class MeanLoss:
    """A metric that is the plain mean of each row's loss, which a bootstrap need compute only once."""

    by_row: Callable[[Truth, np.ndarray], np.ndarray]

    def __call__(self, truth: Truth, prediction: np.ndarray) -> float:
        return float(np.mean(self.by_row(truth, prediction)))


@dataclass(frozen=True)
class Metric:
    """A function of the truth and of either the final predictions or the scores behind them."""

    name: str
    function: Callable[[Truth, np.ndarray], float]
    tasks: tuple[str, ...]
    uses: Literal["prediction", "score"] = "prediction"
    maximise: bool = True
    needs: tuple[str, ...] = ()  # fields of Truth
    target_range: tuple[float, float] = (-np.inf, np.inf)
    value_range: tuple[float, float] = (-np.inf, np.inf)  # an interval is cut to it
    # The value for every cut at once, given the rows from best to worst and how many each cut takes.
    curve: Callable[[Truth, np.ndarray], np.ndarray] | None = None
    divides_by_target: bool = False

    @property
    def sign(self) -> int:
        return 1 if self.maximise else -1

    def check(self, truth: Truth) -> None:
        for need in self.needs:
            if getattr(truth, need) is None:
                raise UserError(f"The metric {self.name} needs dataset.{_KEYS.get(need, need)}. Set it.")
        if self.divides_by_target and (zeros := int(np.sum(truth.target == 0))):
            raise UserError(
                f"The metric {self.name} divides by the target, which is 0 in {zeros:,} rows. "
                "Choose mae or rmsle, or leave those rows out."
            )
        low, high = self.target_range
        if len(outside := truth.target[(truth.target < low) | (truth.target > high)]):
            raise UserError(
                f"The metric {self.name} needs targets from {low:g} to {high:g}, and one is {outside[0]:g}. "
                "Choose another metric."
            )

    def measure(self, truth: Truth, score: np.ndarray, prediction: np.ndarray) -> float:
        if self.uses == "prediction":
            return float(self.function(truth, prediction))
        return float(self.function(truth, score[:, 0] if score.shape[1] == 1 else score))

    def on_draws(
        self, truth: Truth, score: np.ndarray, prediction: np.ndarray
    ) -> Callable[[np.ndarray, Truth], float]:
        """The metric as a function of some of these rows, such as a bootstrap draws, and of their truth."""
        return lambda rows, drawn: self.measure(drawn, score[rows], prediction[rows])

    def signed_value(self, task: str, truth: Truth, score: np.ndarray) -> float:
        """How good scores are before any decision rule is fitted to them. Higher is better."""
        if self.uses == "prediction" and task == "binary":
            return float(np.max(self.sign * self.by_cut(truth, score[:, 0])[2]))
        if task == "multiclass":
            return self.sign * self.measure(truth, score, score.argmax(axis=1))
        return self.sign * self.measure(truth, score, score.reshape(truth.target.shape))

    def by_cut(self, truth: Truth, score: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Falling thresholds, how many rows lie above each, and the metric when those are positive.

        Thresholds lie midway between distinct scores, so tied rows always share a label.
        """
        order = np.argsort(-score)
        falling = score[order].astype(np.float64)
        taken = np.flatnonzero(np.diff(falling, prepend=np.inf, append=-np.inf))
        if self.curve is None:
            steps = np.linspace(0, len(score), _CUTS_WITHOUT_CURVE + 1)
            taken = taken[np.unique(np.searchsorted(taken, steps))]
        padded = np.concatenate([falling[:1] + 2e-6, falling, falling[-1:] - 2e-6])
        cuts = (padded[taken] + padded[taken + 1]) / 2
        if self.curve is not None:
            return cuts, taken, self.curve(truth.take(order), taken)
        return cuts, taken, np.array([self.function(truth, (score > cut).astype(np.int8)) for cut in cuts])
