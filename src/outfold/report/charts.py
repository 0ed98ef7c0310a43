"""Charts as inline SVG, drawn by matplotlib. Each thins its input, so a page does not grow with the rows.

Every function returns markup for a `Figure` of `outfold.report.page`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

from outfold.report.scales import (
    BLUE_TO_RED,
    GREY,
    INK,
    PALETTE,
    RED_WHITE_BLUE,
    as_numbers,
    as_numbers_or_dates,
    number,
    text_width,
)

if TYPE_CHECKING:
    from outfold.report.canvas import Canvas

MOST_LINE_POINTS, MOST_DOTS, MOST_CELLS = 600, 1500, 140
PLOT_HEIGHT = 205
Series = ArrayLike | Mapping[str, ArrayLike]  # one unnamed series, or several with a legend


@dataclass(frozen=True)
class Line:
    """`x` holds numbers or dates. Lines of one name share a colour; those with none stay off the legend."""

    name: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None  # with `high`, a band
    high: ArrayLike | None = None
    dots: bool = False
    joined: bool = True
    dashed: bool = False
    colour: str = ""
    width: float = 1.8


@dataclass(frozen=True)
class Marker:
    """A dashed rule: upright at `x`, or level at `y`."""

    label: str = ""
    x: ArrayLike | None = None
    y: float | None = None


def lines(
    series: Sequence[Line], x_label: str = "", y_label: str = "", markers: Sequence[Marker] = ()
) -> Markup:
    """Lines on shared axes, with a legend of their names. A blank value leaves a gap."""
    with new_canvas(x_label, y_label) as canvas:
        legend = _draw_lines(canvas, series, PALETTE)
        _draw_markers(canvas, markers)
        return canvas.svg(legend)


def scatter(
    x: ArrayLike,
    y: ArrayLike,
    x_label: str = "",
    y_label: str = "",
    colour_by: ArrayLike | None = None,
    colour_label: str = "",
    overlay: Sequence[Line] = (),
    markers: Sequence[Marker] = (),
) -> Markup:
    """A dot for each of `x` (numbers or dates) and `y`, both (rows,), or for a random `MOST_DOTS` of them.

    Dots go from blue to red by the rank of `colour_by`, (rows,). `overlay` is drawn on top, such as a trend.
    """
    x, y = as_numbers_or_dates(x), as_numbers(y)
    shown = np.random.default_rng(0).choice(len(x), min(len(x), MOST_DOTS), replace=False)
    x, y = x[shown], y[shown]
    with new_canvas(x_label, y_label) as canvas:
        if colour_by is None:
            for layer in range(6):  # one path has one opacity, so it takes layers for crowds to look darker
                canvas.dots(x[layer::6], y[layer::6], PALETTE[0], 4, 0.3 if len(x) > 100 else 0.8)
        else:
            canvas.shaded_dots(x, y, rank_shares(as_numbers(colour_by)[shown]))
        legend = _draw_lines(canvas, overlay, PALETTE[1:])
        _draw_markers(canvas, markers)
        return canvas.svg(legend if colour_by is None else legend + low_and_high(colour_label))


def bars(labels: Sequence[object], values: Series, x_label: str = "", errors: ArrayLike = 0.0) -> Markup:
    """Level bars in the order given, with their values. Each series of `values` has one for each label.

    `errors` is half the length of the whiskers: one number, or one for each label.
    """
    series = _named(values)
    errors = np.broadcast_to(np.nan_to_num(as_numbers(errors), posinf=0), len(labels))
    colours = dict(zip(series, cycle(PALETTE)))
    height = max(len(labels) * (6 + 12 * len(series)), min(44 * len(labels), PLOT_HEIGHT), 44)
    thickness = 0.7 / max(len(series), 1)
    with new_canvas(x_label, "", height, "x") as canvas:
        canvas.row_names = list(labels)
        for place, (name, lengths) in enumerate(series.items()):
            rows = np.flatnonzero(np.isfinite(lengths))
            ends, error, middles = lengths[rows], errors[rows], rows - 0.35 + (place + 0.5) * thickness
            canvas.bars(middles, np.zeros(len(rows)), ends, error, thickness, colours[name])
            for end, after, middle in zip(ends, np.maximum(ends + error, 0), middles, strict=True):
                canvas.note(after, middle, number(end, 3))
        canvas.leave_room_for_notes(0.24)
        return canvas.svg([each for each in colours.items() if each[0]])


def histogram(values: Series, x_label: str = "", bins: int = 40, markers: Sequence[Marker] = ()) -> Markup:
    """Each series as shares of its own rows, so that a rare class shows beside a common one."""
    series = {name: each[np.isfinite(each)] for name, each in _named(values).items()}
    pooled = np.concatenate([np.empty(0), *series.values()])
    low, high = (pooled.min(), pooled.max()) if len(pooled) else (0.0, 1.0)
    pad = (abs(low) / 10 or 1.0) if np.isclose(low, high, rtol=1e-12, atol=1e-30) else 0.0
    edges = np.linspace(low - pad, high + pad, bins + 1)
    shares = {name: 100 * np.histogram(each, edges)[0] / max(len(each), 1) for name, each in series.items()}
    steps = [
        Line(name, np.repeat(edges, 2), outline, np.zeros_like(outline), outline, width=1.4)
        for name, each in shares.items()
        for outline in [np.r_[0, np.repeat(each, 2), 0]]
    ]
    return lines(steps, x_label, "% of rows", markers)


def heatmap(
    values: ArrayLike,
    rows: Sequence[object] = (),
    columns: Sequence[object] = (),
    x_label: str = "",
    y_label: str = "",
    shares: ArrayLike | None = None,
) -> Markup:
    """A grid of `values`, (rows, columns): blue above 0 and red below, with the numbers where they fit.

    `rows` and `columns` name them. `shares`, of the same shape and from 0 to 1, colours the cells instead.
    """
    cells = as_numbers(values)
    down, across = (max(-(-size // MOST_CELLS), 1) for size in cells.shape)
    cells = cells[::down, ::across]
    largest = np.abs(cells[np.isfinite(cells)]).max(initial=0) or 1.0
    strength = np.nan_to_num(cells / largest if shares is None else as_numbers(shares)[::down, ::across])
    n_rows, n_columns = cells.shape
    written = [number(each, 3) for each in cells.ravel()] if cells.size <= 400 else []
    fits = bool(written) and max(map(text_width, written)) * n_columns < 330 and n_rows <= 20
    key = [(number(-largest, 2), RED_WHITE_BLUE[0])] * bool((cells < 0).any())
    key += [("0", "#f1f4f8"), (number(largest, 2), RED_WHITE_BLUE[-1])]
    with new_canvas(x_label, y_label, PLOT_HEIGHT if n_rows <= 10 else 270, None) as canvas:
        canvas.row_names, canvas.column_names = list(rows)[::down], list(columns)[::across]
        canvas.cells(strength.clip(-1, 1))
        for row, column in np.argwhere(np.isfinite(cells)) if fits else ():
            ink = "#ffffff" if abs(strength[row, column]) > 0.65 else INK
            canvas.note(column, row, written[row * n_columns + column], (0, 0), color=ink, ha="center")
        return canvas.svg(key if shares is None and not fits else ())


@contextmanager
def new_canvas(
    x_label: str, y_label: str, height: float = PLOT_HEIGHT, grid: Literal["x", "both"] | None = "both"
) -> Iterator["Canvas"]:
    """An empty chart. matplotlib is imported here, so only a command that draws waits for it."""
    from outfold.report.canvas import Canvas, styled

    with styled():
        yield Canvas(x_label, y_label, height, grid)


def rank_shares(values: np.ndarray) -> np.ndarray:
    """Ranks from 0 to 1. Blanks stay blank, and a constant lies in the middle."""
    ranks = pd.Series(values).rank()
    spread = ranks.max() - ranks.min()
    return ((ranks - ranks.min()) / spread if spread > 0 else ranks * 0 + 0.5).to_numpy()


def low_and_high(label: str) -> list[tuple[str, str]]:
    return [(f"low {label}", BLUE_TO_RED[0]), (f"high {label}", BLUE_TO_RED[-1])]


def _named(values: Series) -> dict[str, np.ndarray]:
    named = values if isinstance(values, Mapping) else {"": values}
    return {str(name): as_numbers(each) for name, each in named.items()}


def _draw_lines(canvas: "Canvas", series: Sequence[Line], palette: Sequence[str]) -> list[tuple[str, str]]:
    """Returns the legend's names and colours."""
    automatic = dict(zip(dict.fromkeys(line.name for line in series if not line.colour), cycle(palette)))
    for line in series:
        colour = line.colour or automatic[line.name]
        kept = _peaks_and_troughs(y := as_numbers(line.y))
        x, y = as_numbers_or_dates(line.x)[kept], y[kept]
        if line.low is not None and line.high is not None:
            low, high = as_numbers(line.low)[kept], as_numbers(line.high)[kept]
            canvas.axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
        if line.joined:
            canvas.axes.plot(x, y, "--" if line.dashed else "-", color=colour, linewidth=line.width)
        if line.dots or not line.joined or len(x) == 1:
            canvas.dots(x, y, colour)
    return list({line.name: automatic.get(line.name, line.colour) for line in series if line.name}.items())


def _peaks_and_troughs(y: np.ndarray) -> np.ndarray:
    """The positions to draw of a long line: its ends, and the extremes of each stretch."""
    if len(y) <= MOST_LINE_POINTS:
        return np.arange(len(y))
    length = -(-2 * len(y) // MOST_LINE_POINTS)
    stretches = np.pad(y, (0, -len(y) % length), "edge").reshape(-1, length)
    starts = np.arange(0, len(y), length)
    return np.unique(
        np.r_[0, starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), len(y) - 1]
    )


def _draw_markers(canvas: "Canvas", markers: Sequence[Marker]) -> None:
    axes = canvas.axes
    for order, marker in enumerate(markers):
        if marker.y is not None and np.isfinite(marker.y):
            axes.axhline(marker.y, color=GREY, linewidth=1.2, linestyle="--")
            canvas.note(0, marker.y, marker.label, (3, 8), transform=axes.get_yaxis_transform())
        if marker.x is not None and np.isfinite(at := as_numbers_or_dates(marker.x).ravel()[0]):
            axes.axvline(at, color=GREY, linewidth=1.2, linestyle="--")
            at, (low, high) = float(axes.convert_xunits(at)), axes.get_xlim()
            side, anchor = (-4, "right") if at > low + 0.7 * (high - low) else (4, "left")
            shift = side, -5 - 13 * (order % 3)
            canvas.note(at, 1, marker.label, shift, ha=anchor, transform=axes.get_xaxis_transform())
