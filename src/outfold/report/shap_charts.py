"""The two charts that only Shapley values need."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from outfold.report.canvas import Canvas, category_axis
from outfold.report.charts import low_and_high
from outfold.report.scales import BLUE_TO_RED, GREY, INK, axis_over, number

_MOST_DOTS, _BINS, _ROW_HEIGHT = 400, 50, 20


def beeswarm(names: Sequence[str], values: np.ndarray, ranks: np.ndarray, x_label: str) -> Markup:
    """`values` and `ranks` are (rows, names). Ranks, from 0 to 1, colour the dots; blank ones are grey."""
    rng = np.random.default_rng(0)
    shown = rng.permutation(len(values))[:_MOST_DOTS]
    values, ranks, x = values[shown], ranks[shown], axis_over([values[shown]], x_label)
    canvas = Canvas(x, category_axis(names), low_and_high("value"), _height(len(names)), "x")
    canvas.line([0, 0], [-0.5, len(names) - 0.5], GREY, 1)
    for place, (own, rank) in enumerate(zip(values.T, ranks.T, strict=True)):
        bins = (x.share(own) * _BINS).astype(int)
        crowd = np.bincount(bins)[bins]
        offset = np.sqrt((crowd - 1) / crowd.max()) * rng.uniform(-0.38, 0.38, len(own))
        canvas.shaded_dots(own, place + offset, rank, BLUE_TO_RED)
    return canvas.svg()


def waterfall(
    names: Sequence[str], values: np.ndarray, errors: np.ndarray, base: float, x_label: str
) -> Markup:
    """From the base value at the top to the output at the bottom."""
    levels = base + np.r_[0, np.cumsum(values)]
    low = min(levels.min(), (levels[1:] - errors).min())
    high = max(levels.max(), (levels[1:] + errors).max())
    labels = ["base value", *names, "output"]
    x = axis_over([[low, high + 0.3 * (high - low)]], x_label)
    canvas = Canvas(x, category_axis(labels), (), _height(len(labels)), "x")
    for place, (value, error) in enumerate(zip(values, errors, strict=True), start=1):
        start, end = levels[place - 1], levels[place]
        canvas.box([start, end], [place - 0.35, place + 0.35], BLUE_TO_RED[-1 if value > 0 else 0])
        canvas.line([end - error, end + error], [place, place], INK, 1.2)
        after = float(canvas.across(max(start, end + error))) + 4
        canvas.text(after, float(canvas.down(place)), f"{'+' * int(value > 0)}{number(value, 3)}", "start")
    for place, level in enumerate(levels):
        canvas.line([level, level], [place, place + 1], GREY, 0.8)
    for place, level in ((0, levels[0]), (len(labels) - 1, levels[-1])):
        canvas.dots([level], [place], INK, 7)
        canvas.text(float(canvas.across(level)) + 7, float(canvas.down(place)), number(level), "start", INK)
    return canvas.svg()


def _height(rows: int) -> float:
    return max(rows * _ROW_HEIGHT, min(44 * rows, 205))
