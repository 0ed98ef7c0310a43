"""Pictures of a run's out-of-fold predictions, for classes and for numbers."""

import numpy as np
import pandas as pd

from outfold.blending.diagnostics import hit_rates
from outfold.metrics.classification import MCC, confusion
from outfold.metrics.metric import Truth
from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Listing, Section
from outfold.report.scales import GREY
from outfold.runs.run import Run

MOST_ROWS = 100_000
_MOST_SCORES = 1_000_000


def sampled_rows(run: Run) -> np.ndarray:
    """Positions among the validated rows: all, or enough for a picture."""
    rows, outputs = run.validation.score.shape
    most = min(MOST_ROWS, _MOST_SCORES // outputs)
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, False))


def binary_sections(run: Run) -> list[Section]:
    target, scores, _ = _sample(run)
    score, labels = scores[:, 0], _labels(run, 2)
    cuts, taken, mcc = MCC.by_cut(Truth(target), score)
    saved = [Marker("saved threshold", x=run.metrics["threshold"])] if "threshold" in run.metrics else []
    found = np.r_[0, np.cumsum(target[np.argsort(-score)])][taken]
    roc = Line("", (taken - found) / max(np.sum(target == 0), 1), found / max(target.sum(), 1))
    figures = [
        Figure(
            "MCC against threshold",
            charts.lines([Line("", cuts, mcc)], "threshold", "MCC", saved),
            "A broad peak means that the exact threshold matters little.",
        ),
        _confusion(run, _counts(run)),
        _calibration(score, target, f"share that is {labels[1]}"),
        Figure(
            "Scores by class",
            charts.histogram(
                {labels[code]: score[target == code] for code in (0, 1)}, "score", markers=saved
            ),
            "The less they overlap, the better.",
        ),
        Figure(
            "ROC curve",
            charts.lines([_diagonal(0, 1), roc], "false positive rate", "true positive rate"),
            "The diagonal is chance.",
        ),
        Figure(
            "Precision against rows taken",
            charts.lines(
                [Line("", 100 * taken[many] / len(score), found[many] / taken[many])]
                if (many := taken >= len(score) / 100).any()
                else [],
                "% of rows, from the top score down",
                "precision",
                [Marker("base rate", y=target.mean())],
            ),
        ),
    ]
    return [Section("Predictions", figures, _intro(run, len(target)))]


def multiclass_sections(run: Run) -> list[Section]:
    (target, score, prediction), counts = _sample(run), _counts(run)
    right, confidence = prediction == target, score.max(axis=1)
    by_class = pd.DataFrame(
        {
            "class": _labels(run, len(counts)),
            "rows": counts.sum(axis=1),
            "recall": counts.diagonal() / pd.Series(counts.sum(axis=1)),
            "precision": counts.diagonal() / pd.Series(counts.sum(axis=0)),
        }
    )
    confidences = charts.histogram(
        {"right": confidence[right], "wrong": confidence[~right]}, "top probability"
    )
    items: list[Figure | Listing] = [
        _confusion(run, counts),
        _calibration(confidence, right, "share that is right"),
        Figure("Confidence", confidences, "Wrong answers should be the less confident ones."),
        Listing("Classes, hardest first", by_class.sort_values("recall"), most_rows=20),
    ]
    return [Section("Predictions", items, _intro(run, len(target)))]


def regression_sections(run: Run) -> list[Section]:
    target, _, prediction = _sample(run)
    residual, tenths = target - prediction, hit_rates(prediction, target)
    means = Line("mean of each tenth", tenths["score"], tenths["hit_rate"], dots=True)
    overlay = [_diagonal(prediction.min(), prediction.max()), means]
    figures = [
        Figure(
            "Actual against predicted",
            charts.scatter(prediction, target, "predicted", "actual", overlay=overlay),
            "The means should lie on the dashed line.",
        ),
        Figure(
            "Residuals",
            charts.scatter(prediction, residual, "predicted", "actual − predicted", markers=[Marker(y=0)]),
            "A funnel suggests task.transform=log.",
        ),
        Figure(
            "Spread of the residuals",
            charts.histogram(residual.clip(*np.quantile(residual, [0.002, 0.998])), "actual − predicted"),
            "The end bars include all beyond them. Long tails suggest task.loss=huber.",
        ),
    ]
    return [Section("Predictions", figures, _intro(run, len(target)))]


def _sample(run: Run) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    oof, validation, rows = run.validation.oof, run.validation, sampled_rows(run)
    return oof.truth.target[oof.validated[rows]], validation.score[rows], validation.prediction[rows]


def _intro(run: Run, shown: int) -> str:
    sampled = shown < len(run.validation.score)
    return f"Curves are drawn from a random {shown:,} of the rows." if sampled else ""


def _labels(run: Run, classes: int) -> list[str]:
    return [str(label) for label in run.validation.task.inverse_transform(np.arange(classes))]


def _counts(run: Run) -> np.ndarray:
    oof = run.validation.oof
    return confusion(oof.truth.target[oof.validated], run.validation.prediction)


def _confusion(run: Run, counts: np.ndarray) -> Figure:
    labels, shares = _labels(run, len(counts)), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    chart = charts.heatmap(counts, labels, labels, "predicted", "actual", shares)
    return Figure("Confusion matrix", chart, "Shaded by the share of each actual class.")


def _calibration(probability: np.ndarray, hit: np.ndarray, y_label: str) -> Figure:
    tenths = hit_rates(probability, hit)
    score, rate = tenths["score"], tenths["hit_rate"]
    margin = 1.96 * np.sqrt(rate * (1 - rate) / tenths["rows"])
    observed = Line("", score, rate, (rate - margin).clip(0), (rate + margin).clip(upper=1), dots=True)
    chart = charts.lines([_diagonal(score.min(), score.max()), observed], "predicted probability", y_label)
    return Figure("Calibration", chart, "Each dot is a tenth of the rows. It should lie on the dashed line.")


def _diagonal(low: float, high: float) -> Line:
    return Line("", [low, high], [low, high], dashed=True, colour=GREY, width=1.2)
