"""The two charts that only Shapley values need."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from outfold.report.charts import PLOT_HEIGHT, low_and_high, new_canvas
from outfold.report.scales import BLUE_TO_RED, GREY, INK, number

_MOST_DOTS, _BINS, _ROW_HEIGHT = 400, 50, 20


def beeswarm(names: Sequence[str], values: np.ndarray, ranks: np.ndarray, x_label: str) -> Markup:
    """`values` and `ranks` are (rows, names). Ranks, from 0 to 1, colour the dots; blank ones are grey."""
    rng = np.random.default_rng(0)
    shown = rng.permutation(len(values))[:_MOST_DOTS]
    values, ranks = values[shown].T, ranks[shown].T
    bins = ((values - values.min()) / (np.ptp(values) or 1) * _BINS).astype(int)
    crowd = np.array([np.bincount(own)[own] for own in bins])
    spread = np.sqrt((crowd - 1) / crowd.max(axis=1, keepdims=True))
    heights = np.arange(len(names))[:, None] + spread * rng.uniform(-0.38, 0.38, values.shape)
    with new_canvas(x_label, "", _height(len(names)), "x") as canvas:
        canvas.row_names = list(names)
        canvas.axes.axvline(0, color=GREY, linewidth=1)
        canvas.shaded_dots(values.ravel(), heights.ravel(), ranks.ravel())
        return canvas.svg(low_and_high("value"))


def waterfall(
    names: Sequence[str], values: np.ndarray, errors: np.ndarray, base: float, x_label: str
) -> Markup:
    """From `base` at the top, by `values` ± `errors`, both (names,), to the output at the bottom."""
    levels = base + np.r_[0, np.cumsum(values)]
    starts, ends, rows = levels[:-1], levels[1:], np.arange(len(levels) + 1)
    with new_canvas(x_label, "", _height(len(rows)), "x") as canvas:
        canvas.row_names = ["base value", *names, "output"]
        canvas.axes.use_sticky_edges = False  # else the axis stops at a bar's start, and cuts a dot in two
        canvas.bars(
            rows[1:-1], starts, ends, errors, 0.7, np.where(values > 0, BLUE_TO_RED[-1], BLUE_TO_RED[0])
        )
        canvas.axes.vlines(levels, rows[:-1], rows[1:], GREY, linewidth=0.8)
        canvas.dots(levels[[0, -1]], rows[[0, -1]], INK, 7)
        for row, after, value in zip(rows[1:-1], np.maximum(starts, ends + errors), values, strict=True):
            canvas.note(after, row, f"{'+' * int(value > 0)}{number(value, 3)}")
        for end in 0, -1:
            canvas.note(levels[end], rows[end], number(levels[end]), (7, 0), color=INK)
        canvas.leave_room_for_notes(0.3)
        return canvas.svg()


def _height(rows: int) -> float:
    return max(rows * _ROW_HEIGHT, min(44 * rows, PLOT_HEIGHT))
