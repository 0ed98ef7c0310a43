"""Metrics of class labels and of their probabilities."""

import numpy as np

from outfold.metrics.metric import CORRELATION, NOT_NEGATIVE, SHARE, Metric, Truth

_CLASSES = ("binary", "multiclass")
_TINY = 1e-7


def confusion(target: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """Counts with a row for each true class and a column for each predicted one."""
    classes = max(int(target.max()), int(prediction.max()), 1) + 1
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
    running = np.concatenate([[0.0], np.cumsum(falling.target, dtype=np.float64)])
    rows, positives = float(len(falling.target)), running[-1]
    spread = np.sqrt(taken * (rows - taken) * positives * (rows - positives))
    excess = running[taken] * rows - taken * positives
    return np.divide(excess, spread, out=np.zeros(len(taken)), where=spread > 0)


def accuracy(truth: Truth, prediction: np.ndarray) -> float:
    return float(np.mean(truth.target == prediction))


def f1(truth: Truth, prediction: np.ndarray) -> float:
    (_, false_alarms), (misses, hits) = confusion(truth.target, prediction)
    return 2 * hits / (2 * hits + false_alarms + misses) if hits else 0.0


def auc(truth: Truth, score: np.ndarray) -> float:
    """The chance that a positive outscores a negative, over all rows. A tie counts half."""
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
METRICS = (
    MCC,
    Metric("accuracy", accuracy, _CLASSES, value_range=SHARE),
    Metric("f1", f1, ("binary",), value_range=SHARE),
    Metric("auc", auc, ("binary",), uses="score", value_range=SHARE),
    Metric("log_loss", log_loss, _CLASSES, uses="score", maximise=False, value_range=NOT_NEGATIVE),
)
