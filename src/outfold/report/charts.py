"""Charts as inline SVG. Each thins its input, so a page's size does not grow with the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

from outfold.report.canvas import PLOT_HEIGHT, Canvas, category_axis, text_width
from outfold.report.scales import (
    BLUE_TO_RED,
    DIVERGING,
    GREY,
    INK,
    PALETTE,
    SEQUENTIAL,
    Axis,
    as_numbers,
    axis_over,
    number,
    shade,
)

MOST_LINE_POINTS, MOST_DOTS, MOST_CELLS = 600, 1500, 140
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
    heights = [each for line in series for each in (line.y, line.low, line.high) if each is not None]
    x, y = _axes([line.x for line in series], heights, x_label, y_label, markers)
    colours = _colours(series)
    canvas = Canvas(x, y, [(name, colour) for name, colour in colours.items() if name])
    _draw_lines(canvas, series, colours)
    return _with_markers(canvas, markers)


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
    """Dots go from blue to red by the rank of `colour_by`. `overlay` is drawn on top, such as a trend."""
    x, y = np.asarray(x), as_numbers(y)
    shown = np.random.default_rng(0).choice(len(x), min(len(x), MOST_DOTS), replace=False)
    x, y = x[shown], y[shown]
    xs, ys = [x, *(line.x for line in overlay)], [y, *(line.y for line in overlay)]
    colours = _colours(overlay, PALETTE[1:])
    legend = [(name, colour) for name, colour in colours.items() if name]
    if colour_by is not None:
        legend += low_and_high(colour_label)
    canvas = Canvas(*_axes(xs, ys, x_label, y_label, markers), legend)
    if colour_by is None:
        for layer in range(6):  # one path has one opacity, so it takes layers for crowds to look darker
            canvas.dots(x[layer::6], y[layer::6], PALETTE[0], 4, 0.3 if len(x) > 100 else 0.8)
    else:
        canvas.shaded_dots(x, y, rank_shares(as_numbers(colour_by)[shown]), BLUE_TO_RED)
    _draw_lines(canvas, overlay, colours)
    return _with_markers(canvas, markers)


def bars(labels: Sequence[object], values: Series, x_label: str = "", errors: ArrayLike = 0.0) -> Markup:
    """Level bars in the order given, with their values. `errors` is half the length of each whisker."""
    series = _named(values)
    errors = np.broadcast_to(np.nan_to_num(as_numbers(errors)), len(labels))
    ends = [each + sign * errors for each in series.values() for sign in (-1, 1)]
    tight = axis_over([[0.0], *ends], margin=0)
    x = axis_over([[tight.low, tight.high + (tight.high - tight.low) * 0.24]], x_label, margin=0)
    colours = dict(zip(series, cycle(PALETTE)))
    height = max(len(labels) * (6 + 12 * len(series)), min(44 * len(labels), PLOT_HEIGHT), 44)
    canvas = Canvas(x, category_axis(labels), [each for each in colours.items() if each[0]], height, "x")
    thickness = 0.7 / max(len(series), 1)
    for place, (name, lengths) in enumerate(series.items()):
        for row in np.flatnonzero(np.isfinite(lengths)):
            length, error, middle = lengths[row], errors[row], row - 0.35 + (place + 0.5) * thickness
            canvas.box([0, length], [middle - thickness / 2, middle + thickness / 2], colours[name])
            if error:
                canvas.line([length - error, length + error], [middle, middle], INK, 1.2)
            after = float(canvas.across(max(length + error, 0))) + 4
            canvas.text(after, float(canvas.down(middle)), number(length, 3), "start")
    return canvas.svg()


def histogram(values: Series, x_label: str = "", bins: int = 40, markers: Sequence[Marker] = ()) -> Markup:
    """Each series as shares of its own rows, so that a rare class shows beside a common one."""
    series = {name: each[np.isfinite(each)] for name, each in _named(values).items()}
    span = axis_over(list(series.values()), margin=0)
    edges = np.linspace(span.low, span.high, bins + 1)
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
    """Blue above 0 and red below, with the values where they fit. `shares`, 0 to 1, colours instead."""
    cells = as_numbers(values)
    down, across = (max(-(-size // MOST_CELLS), 1) for size in cells.shape)
    cells, rows, columns = cells[::down, ::across], list(rows)[::down], list(columns)[::across]
    largest = np.abs(cells[np.isfinite(cells)]).max(initial=0) or 1.0
    strength = cells / largest if shares is None else as_numbers(shares)[::down, ::across]
    n_rows, n_columns = cells.shape
    x = category_axis(columns, x_label, False) if columns else Axis(-0.5, n_columns - 0.5 or 1, (), x_label)
    y = category_axis(rows, y_label) if rows else Axis(n_rows - 0.5 or 1, -0.5, (), y_label)
    written = [number(each, 3) for each in cells.ravel()] if cells.size <= 400 else []
    key = [(number(-largest, 2), DIVERGING[0])] * bool((cells < 0).any())
    key += [("0", "#f1f4f8"), (number(largest, 2), SEQUENTIAL[-1])]
    fits = bool(written) and max(map(text_width, written)) * n_columns < 330 and n_rows <= 20
    height = PLOT_HEIGHT if n_rows <= 10 else 270
    canvas = Canvas(x, y, key if shares is None and not fits else (), height, grid="")
    steps = np.round(np.nan_to_num(strength).clip(-1, 1) * 16)
    size = f"{canvas.width / max(n_columns, 1):.4f} {height / max(n_rows, 1):.4f}"
    transform = f"translate({canvas.left:.1f} {canvas.top:.1f}) scale({size})"
    for step in np.unique(steps[steps != 0]):
        colour = shade(step / 16, SEQUENTIAL) if step > 0 else shade(0.5 + step / 32, DIVERGING)
        path = "".join(f"M{column} {row}.5h1" for row, column in np.argwhere(steps == step).tolist())
        canvas.add("path", d=path, stroke=colour, transform=transform, shape_rendering="crispEdges")
    for row, column in np.argwhere(np.isfinite(cells)) if fits else ():
        ink = "#ffffff" if abs(steps[row, column]) > 10 else INK
        text = written[row * n_columns + column]
        canvas.text(float(canvas.across(column)), float(canvas.down(row)), text, colour=ink)
    return canvas.svg()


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


def _axes(
    xs: Sequence[ArrayLike], ys: Sequence[ArrayLike], x_label: str, y_label: str, markers: Sequence[Marker]
) -> tuple[Axis, Axis]:
    xs = [*xs, *(marker.x for marker in markers if marker.x is not None)]
    ys = [*ys, *(marker.y for marker in markers if marker.y is not None)]
    return axis_over(xs, x_label, margin=0.02), axis_over(ys, y_label, margin=0.05)


def _colours(series: Sequence[Line], palette: Sequence[str] = PALETTE) -> dict[str, str]:
    automatic = dict.fromkeys(line.name for line in series if not line.colour)
    chosen = dict(zip(automatic, cycle(palette)))
    return {line.name: chosen.get(line.name, line.colour) for line in series}


def _draw_lines(canvas: Canvas, series: Sequence[Line], colours: Mapping[str, str]) -> None:
    for line in series:
        colour = line.colour or colours[line.name]
        x, y = as_numbers(line.x), as_numbers(line.y)
        kept = _peaks_and_troughs(y)
        if line.low is not None and line.high is not None:
            canvas.band(x[kept], as_numbers(line.low)[kept], as_numbers(line.high)[kept], colour)
        if line.joined:
            canvas.line(x[kept], y[kept], colour, line.width, line.dashed)
        if line.dots or not line.joined or len(x) == 1:
            canvas.dots(x[kept], y[kept], colour)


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


def _with_markers(canvas: Canvas, markers: Sequence[Marker]) -> Markup:
    x, y = canvas.x, canvas.y
    for order, marker in enumerate(markers):
        if marker.y is not None and np.isfinite(marker.y):
            canvas.line([x.low, x.high], [marker.y, marker.y], GREY, 1.2, dashed=True)
            canvas.text(canvas.left + 3, float(canvas.down(marker.y)) - 8, marker.label, "start")
        if marker.x is not None and np.isfinite(at := as_numbers(marker.x).item()):
            canvas.line([at, at], [y.low, y.high], GREY, 1.2, dashed=True)
            side, anchor = (-4, "end") if x.share(at) > 0.7 else (4, "start")
            canvas.text(
                float(canvas.across(at)) + side, canvas.top + 5 + 13 * (order % 3), marker.label, anchor
            )
    return canvas.svg()
