"""Metrics of class labels and of their probabilities."""

from collections.abc import Callable
from functools import partial

import numpy as np

from outfold.metrics.metric import CORRELATION, NOT_NEGATIVE, SHARE, Metric, Truth
from outfold.metrics.queries import share

_CLASSES = ("binary", "multiclass")
_TINY = 1e-7


def confusion(target: np.ndarray, prediction: np.ndarray, least_classes: int = 2) -> np.ndarray:
    """Counts with a row for each true class and a column for each predicted one."""
    classes = max(int(target.max()), int(prediction.max()), least_classes - 1) + 1
    cells = np.bincount(target.astype(np.int64) * classes + prediction, minlength=classes**2)
    return cells.reshape(classes, classes)


def mcc(truth: Truth, prediction: np.ndarray) -> float:
    """Matthews' correlation for any number of classes; 0 where either side is constant."""
    counts = confusion(truth.target, prediction).astype(np.float64)  # products of counts overflow int64
    actual, predicted, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    spread = np.sqrt((total**2 - actual @ actual) * (total**2 - predicted @ predicted))
    return (np.trace(counts) * total - actual @ predicted) / spread if spread else 0.0


def mcc_curve(falling: Truth, taken: np.ndarray) -> np.ndarray:
    """Binary MCC when the first `taken` rows are positive. Targets may be probabilities."""
    (hits, positives), rows = _hits(falling, taken), float(len(falling.target))
    spread = np.sqrt(taken * (rows - taken) * positives * (rows - positives))
    excess = hits * rows - taken * positives
    return np.divide(excess, spread, out=np.zeros(len(taken)), where=spread > 0)


def accuracy(truth: Truth, prediction: np.ndarray) -> float:
    return float(np.mean(truth.target == prediction))


def f1(truth: Truth, prediction: np.ndarray) -> float:
    (_, false_alarms), (misses, hits) = confusion(truth.target, prediction)
    return 2 * hits / (2 * hits + false_alarms + misses) if hits else 0.0


def balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    """The mean recall of the classes that have rows, for each of (..., classes, classes) confusions."""
    return _mean_share(counts.diagonal(0, -2, -1), counts.sum(axis=-1))


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """The mean F1 of the classes that have rows or predictions, for each confusion."""
    return _mean_share(2 * counts.diagonal(0, -2, -1), counts.sum(axis=-1) + counts.sum(axis=-2))


def _mean_share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return share(part, whole, 0.0).sum(axis=-1) / (whole > 0).sum(axis=-1)


def _from_confusion(name: str, of_counts: Callable[[np.ndarray], np.ndarray]) -> Metric:
    return Metric(
        name, partial(_measure, of_counts), _CLASSES, value_range=SHARE, curve=partial(_curve, of_counts)
    )


def _measure(of_counts: Callable[[np.ndarray], np.ndarray], truth: Truth, prediction: np.ndarray) -> float:
    return float(of_counts(confusion(truth.target, prediction)))


def _curve(of_counts: Callable[[np.ndarray], np.ndarray], falling: Truth, taken: np.ndarray) -> np.ndarray:
    hits, positives = _hits(falling, taken)
    counts = [len(falling.target) - positives - taken + hits, taken - hits, positives - hits, hits]
    return of_counts(np.column_stack(counts).reshape(-1, 2, 2))


def _hits(falling: Truth, taken: np.ndarray) -> tuple[np.ndarray, float]:
    """The positives among the first `taken` rows, and among all."""
    running = np.concatenate([[0.0], np.cumsum(falling.target, dtype=np.float64)])
    return running[taken], running[-1]


def quadratic_kappa(truth: Truth, prediction: np.ndarray) -> float:
    """1 less the squared error, as a share of that of the same predictions in a random order."""
    target = truth.target
    by_chance = target.var() + prediction.var() + (target.mean() - prediction.mean()) ** 2
    return 1 - np.mean((target - prediction) ** 2) / by_chance if by_chance else 0.0


def kappa_curve(falling: Truth, taken: np.ndarray) -> np.ndarray:
    (hits, positives), rows = _hits(falling, taken), float(len(falling.target))
    by_chance = taken * (rows - positives) + positives * (rows - taken)
    return share(2 * (hits * rows - taken * positives), by_chance, 0.0)


def auc(truth: Truth, score: np.ndarray) -> float:
    """The chance that a positive outscores a negative, over all rows. A tie counts half.

    For many classes, the mean over those that have rows, each against the rest.
    """
    if score.ndim == 2:
        present = np.flatnonzero(np.bincount(truth.target))
        return float(np.mean([auc(Truth(truth.target == code), score[:, code]) for code in present]))
    positive, negative = np.sort(score[truth.target == 1]), np.sort(score[truth.target == 0])
    if not len(positive) or not len(negative):
        return 0.5
    beaten = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    return beaten.sum() / (2 * len(positive) * len(negative))


def log_loss(truth: Truth, score: np.ndarray) -> float:
    if score.ndim == 1:
        of_truth = np.where(truth.target == 1, score, 1 - score)
    else:
        of_truth = score[np.arange(len(score)), truth.target]
    return -np.log(np.maximum(of_truth, _TINY)).mean(dtype=np.float64)


MCC = Metric("mcc", mcc, _CLASSES, value_range=CORRELATION, curve=mcc_curve)
BALANCED_ACCURACY = _from_confusion("balanced_accuracy", balanced_accuracy)
MACRO_F1 = _from_confusion("macro_f1", macro_f1)
KAPPA = Metric(
    "quadratic_kappa", quadratic_kappa, (*_CLASSES, "regression"), value_range=CORRELATION, curve=kappa_curve
)
METRICS = (
    MCC,
    BALANCED_ACCURACY,
    MACRO_F1,
    KAPPA,
    Metric("accuracy", accuracy, _CLASSES, value_range=SHARE),
    Metric("f1", f1, ("binary",), value_range=SHARE),
    Metric("auc", auc, _CLASSES, uses="score", value_range=SHARE),
    Metric("log_loss", log_loss, _CLASSES, uses="score", maximise=False, value_range=NOT_NEGATIVE),
)
