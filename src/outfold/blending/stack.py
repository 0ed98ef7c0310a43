"""A second-level model, which learns where the weighted average of the models errs."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.blender import Blender
from outfold.blending.calibration import Platt
from outfold.blending.predictions import Objective, Predictions
from outfold.blending.weighting import as_outputs
from outfold.data.table import row_chunks
from outfold.errors import UserError
from outfold.metrics.classification import log_loss
from outfold.metrics.metric import Truth
from outfold.numerics.links import log_odds, probability_of
from outfold.numerics.logistic import gradient_and_hessian

_BLOCKS, _LEAST_BLOCK_ROWS = 20, 25
_MOST_CELLS = 200_000  # rows × outputs that are learned from
_LEADERS = 6  # the heaviest models, whose weights may vary with the score
_KNOTS = np.array([0.02, 0.2, 0.5, 0.8, 0.98])
_PENALTIES = (0.3, 0.03, 0.003, 0.0003)  # as shares of each term's own curvature
# In standard errors. The folds' scores share their luck, so on noise a free regression finds a gain that new
# rows do not have: without the first test, 30 ridge models gave a correlation of 1.2 standard errors.
_CLEAR_SIGNAL, _LIKELY_GAIN = 5.0, 0.5


@dataclass
class Stack(Blender):
    """The weighted average, plus a ridge regression of what it misses: in log odds for classes.

    The regression's terms let the average bend, let each weight differ between low and high scores, and use
    how far the models disagree. Blocks of rows are left out in turn to choose the penalty. Unless they show a
    clear signal in the average and a gain from the regression, the stack is the average and no more.

    The parameters and `weights_` are those of the average.
    """

    platt_: Platt | None = field(init=False, repr=False)  # None for numbers
    knots_: np.ndarray = field(init=False, repr=False)
    limits_: np.ndarray = field(init=False, repr=False)  # (2, terms): no term is extrapolated
    coefficients_: np.ndarray | None = field(init=False, repr=False)  # None where stacking does not pay

    def fit(self, predictions: Predictions, objective: Objective) -> None:
        if objective.task == "forecast":
            raise UserError("blender=stack is not for forecasts. Use blender=fusion.")
        super().fit(predictions, objective)
        self.coefficients_ = None
        rows, block = _blocks(objective.truth, predictions.shape[1])
        if len(self.weights_) < 2 or len(rows) < _BLOCKS * _LEAST_BLOCK_ROWS or block.max() < _BLOCKS - 1:
            return
        predictions, objective = predictions.take(rows), objective.take(rows)
        self.platt_ = None if objective.task == "regression" else Platt()
        if self.platt_ is not None:
            self.platt_.fit(super().apply(predictions), objective)
        margin = self._margin(predictions)
        blocks = [np.flatnonzero(block == number) for number in range(_BLOCKS)]
        y = as_outputs(objective.truth.target, margin.shape[1])
        agreement = (margin - margin.mean(axis=0)) * (y - y.mean(axis=0))
        if not _exceeds(np.array([agreement[at].sum() for at in blocks]), _CLEAR_SIGNAL):
            return
        self.knots_ = np.unique(np.quantile(margin, _KNOTS))
        terms = self._terms(predictions, margin)
        self.limits_ = np.array([terms.min(axis=(0, 1)), terms.max(axis=(0, 1))])
        self.coefficients_ = self._regress(terms, margin, objective, blocks)

    def apply(self, predictions: Predictions) -> np.ndarray:
        if self.coefficients_ is None:
            return super().apply(predictions)
        corrected = []
        for rows in row_chunks(predictions.shape[0], predictions.shape[1] * len(self.coefficients_)):
            margin = self._margin(part := predictions.take(rows))
            corrected.append(margin + self._terms(part, margin).clip(*self.limits_) @ self.coefficients_)
        return self._output(np.concatenate(corrected))

    def _margin(self, predictions: Predictions) -> np.ndarray:
        average = super().apply(predictions)
        return average if self.platt_ is None else log_odds(self.platt_.apply(average))

    def _output(self, margin: np.ndarray) -> np.ndarray:
        return margin if self.platt_ is None else probability_of(margin)

    def _terms(self, predictions: Predictions, margin: np.ndarray) -> np.ndarray:
        """(rows, outputs, terms). All classes share the coefficients."""
        by_weight = sorted(self.weights_, key=self.weights_.__getitem__, reverse=True)
        scores = np.stack([predictions.scores[name] for name in by_weight], axis=2, dtype=np.float64)
        weights = np.array([self.weights_[name] for name in by_weight])
        own = scores if self.platt_ is None else log_odds(scores)
        apart = own - (own @ weights)[..., None]
        levels = np.stack([np.interp(margin, self.knots_, hat) for hat in np.eye(len(self.knots_))], axis=2)
        leaders = apart[..., :_LEADERS]
        disagreement = np.sqrt(apart**2 @ weights)[..., None]
        terms = [apart, levels, levels * disagreement, np.median(leaders, axis=2, keepdims=True)]
        terms += [leaders * levels[..., [knot]] for knot in range(len(self.knots_))]
        if self.platt_ is not None:
            terms += [scores[..., :_LEADERS] - self._output(margin)[..., None]]
            terms += [(log_odds(scores @ weights) - margin)[..., None]]
        return np.concatenate(terms, axis=2)

    def _regress(
        self, terms: np.ndarray, margin: np.ndarray, objective: Objective, blocks: list[np.ndarray]
    ) -> np.ndarray | None:
        """One Newton step from the average. Its sums add up over blocks, so leaving one out costs little."""
        y, output = as_outputs(objective.truth.target, margin.shape[1]), self._output(margin)
        sums = [gradient_and_hessian(terms[at], output[at], y[at], self.platt_ is not None) for at in blocks]
        gradients, hessians = map(np.array, zip(*sums, strict=True))
        dated, order, gains = objective.truth.time is not None, np.arange(_BLOCKS), []
        for number in order[_BLOCKS // 4 if dated else 0 :]:
            others, at = order < number if dated else order != number, blocks[number]
            steps = _ridge_steps(gradients[others].sum(axis=0), hessians[others].sum(axis=0))
            left_out, moves = objective.take(at), np.moveaxis(terms[at] @ steps.T, 2, 0)
            values = [self._value(margin[at] + move, left_out) for move in moves]
            gains.append(np.array(values) - self._value(margin[at], left_out))
        best = int(np.argmax(np.mean(gains, axis=0)))
        if not _exceeds(np.array(gains)[:, best], _LIKELY_GAIN):
            return None
        return _ridge_steps(gradients.sum(axis=0), hessians.sum(axis=0))[best]

    def _value(self, margin: np.ndarray, objective: Objective) -> float:
        """Higher is better. Numbers go by the run's metric, which least squares may not serve."""
        if self.platt_ is None:
            return objective.signed_value(margin)
        return -log_loss(objective.truth, probability_of(margin).squeeze())


def _blocks(truth: Truth, outputs: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to learn from, and the block of each: a stretch of the times, slices, groups or rows."""
    rows = np.arange(len(truth.target))
    order = next(each for each in (truth.time, truth.query, rows) if each is not None)
    rows = rows[:: -(-len(rows) * outputs // _MOST_CELLS)]
    units, unit = np.unique(order[rows], return_inverse=True)
    return rows, unit * min(_BLOCKS, len(units)) // len(units)


def _exceeds(by_block: np.ndarray, standard_errors: float) -> bool:
    """Whether the mean is more than this many standard errors above 0."""
    return bool(by_block.mean() > standard_errors * by_block.std(ddof=1) / np.sqrt(len(by_block)))


def _ridge_steps(gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """(penalties, terms)."""
    size = np.sqrt(np.maximum(np.diag(hessian), 0))
    size[size <= 1e-9 * size.max()] = np.inf  # a term that never varies
    scaled = hessian / np.outer(size, size) + np.multiply.outer(_PENALTIES, np.eye(len(size)))
    return -np.linalg.solve(scaled, (gradient / size)[:, None])[..., 0] / size
