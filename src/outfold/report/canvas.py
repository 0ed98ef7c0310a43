"""A matplotlib figure in the page's style, which becomes inline SVG. Lengths are in pixels."""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from typing import Any, Literal

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib import dates, ticker
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from outfold.report import scales
from outfold.report.scales import GREY, GRID, INK, SOFT_INK, shortened, text_width

Ticks = list[tuple[float, str]]  # places and their texts

_WIDTH, _LINE_HEIGHT, _WIDEST_NAME = 420, 16, 175
_DPI = 72  # makes a pixel of matplotlib's point
_BLUE_TO_RED = LinearSegmentedColormap.from_list("", scales.BLUE_TO_RED, N=13)
_RED_WHITE_BLUE = LinearSegmentedColormap.from_list("", scales.RED_WHITE_BLUE, N=33)
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # text stays text, in the browser's fonts
    "svg.hashsalt": "outfold",  # else ids are random
    "text.parse_math": False,
    "path.simplify": False,  # it would drop our dots
    "font.family": "DejaVu Sans",  # it comes with matplotlib; page.css overrules it
    "font.size": 11.5,
    "axes.titley": 1.0,  # else the empty title's place is solved for
    "axes.xmargin": 0.02,
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "date.autoformatter.hour": "%m-%d %H:%M",
    "date.autoformatter.minute": "%H:%M",
    "grid.color": GRID,
    "grid.linewidth": 1,
    "legend.labelcolor": INK,
    **dict.fromkeys(["text.color", "xtick.color", "ytick.color"], SOFT_INK),
    **dict.fromkeys(["axes.spines.left", "axes.spines.right", "axes.spines.top"], False),
    **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2),
}
_ONE_AT_A_TIME = threading.Lock()  # a style is shared by all threads while it lasts


@contextmanager
def styled() -> Iterator[None]:
    """Our style alone, whatever the user's is. Theirs is put back afterwards."""
    with _ONE_AT_A_TIME, matplotlib.style.context(["default", _STYLE]):
        yield


class Canvas:
    """Draw on `axes`, or with the methods here, and then call `svg`. `height` is the plotting area's."""

    def __init__(self, x_label: str, y_label: str, height: float, grid: Literal["x", "both"] | None) -> None:
        self.figure = Figure(dpi=_DPI, frameon=False)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlabel=x_label, ylabel=y_label, facecolor="none")
        if grid:
            self.axes.grid(axis=grid)
        self.height = height
        self.row_names: Sequence[object] | None = None  # in place of numbers, for rows 0, 1, …
        self.column_names: Sequence[object] | None = None

    def dots(self, x: np.ndarray, y: np.ndarray, colour: Any, size: float = 6, opacity: float = 1) -> None:
        """Strokes of no length with round ends, which take far fewer bytes than markers."""
        if len(x):
            gapped = np.column_stack([y, y, np.full(len(y), np.nan)]).ravel()
            style: dict[str, Any] = {"color": colour, "linewidth": size, "alpha": opacity}
            self.axes.plot(np.repeat(x, 3), gapped, solid_capstyle="round", **style)

    def shaded_dots(self, x: np.ndarray, y: np.ndarray, shares: np.ndarray) -> None:
        """Dots from blue to red as `shares` go from 0 to 1. Blank ones are grey."""
        self.dots(x[np.isnan(shares)], y[np.isnan(shares)], GREY, 3.6, 0.7)
        last = _BLUE_TO_RED.N - 1
        steps = np.round(shares * last)
        layers = np.arange(len(x)) % 4  # so that no one colour lies on top of all others
        for layer, turn in np.ndindex(4, last + 1):
            step = last - turn if layer % 2 else turn
            own = (layers == layer) & (steps == step)
            self.dots(x[own], y[own], _BLUE_TO_RED(step), 3.6, 0.7)

    def bars(
        self,
        y: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        errors: np.ndarray,
        thickness: float,
        colour: Any,
    ) -> None:
        """Level bars, with a whisker around each end. `colour` is one, or one for each bar."""
        self.axes.barh(y, ends - starts, thickness, starts, color=colour, edgecolor=colour, linewidth=0.3)
        if errors.any():
            self.axes.hlines(y, ends - errors, ends + errors, INK, linewidth=1.2)

    def leave_room_for_notes(self, share: float) -> None:
        """Widens the x axis to the right, by this share of its length."""
        low, high = self.axes.get_xlim()
        self.axes.set_xlim(low, high + share * (high - low))

    def cells(self, strength: np.ndarray) -> None:
        """A grid that goes from red at −1, through white, to blue at 1."""
        if strength.size:
            self.axes.imshow(strength, _RED_WHITE_BLUE, vmin=-1, vmax=1, aspect="auto", interpolation="none")

    def note(self, x: float, y: float, text: str, shift: tuple[float, float] = (4, 0), **style: Any) -> None:
        """Text at a point of the data, moved right and up by `shift`."""
        beside = offset_copy(style.pop("transform", self.axes.transData), None, *shift, units="dots")
        _write(self.axes.text(x, y, "", transform=beside, va="center_baseline", **style), text, _WIDTH)

    def svg(self, legend: Sequence[tuple[str, str]] = ()) -> Markup:
        """`legend` holds names and colours. Margins are set from the text, as solving for them is slow."""
        x, y = self.axes.xaxis, self.axes.yaxis
        if self.row_names:
            self.axes.set_ylim(len(self.row_names) - 0.5, -0.5)
        ticks = _thinned(self._ticks(y, self.row_names), self.height / 11)
        _set_ticks(y, ticks, _WIDEST_NAME)
        left = min(_widest(ticks), _WIDEST_NAME) + 9 + _LINE_HEIGHT * bool(y.label.get_text())
        width = _WIDTH - 12 - left
        ticks = self._ticks(x, self.column_names)
        needed = min(_widest(ticks), 30) if self.column_names else _widest(ticks)  # names can be shortened
        ticks = _thinned(ticks, width / (needed + 4))
        _set_ticks(x, ticks, width / len(ticks) - 3 if self.column_names else _WIDTH)
        bottom = 22 + _LINE_HEIGHT * bool(x.label.get_text())
        total = bottom + self.height + 8 + self._add_legend(legend)

        self.figure.set_size_inches(_WIDTH / _DPI, total / _DPI)
        self.axes.set_position((left / _WIDTH, bottom / total, width / _WIDTH, self.height / total))
        x.set_label_coords(0.5, -23 / self.height)
        y.set_label_coords((13 - left) / width, 0.5)
        _write(x.label, x.label.get_text(), width)
        _write(y.label, y.label.get_text(), self.height + 30)
        return _inline_svg(self.figure)

    def _ticks(self, axis: Axis, names: Sequence[object] | None) -> Ticks:
        if names is not None:
            return [(place, str(name)) for place, name in enumerate(names)]
        if isinstance(axis.get_major_locator(), dates.DateLocator):
            return _date_ticks(axis)
        drawn = [np.asarray(line.get_xydata())[:, int(axis is self.axes.yaxis)] for line in self.axes.lines]
        whole = bool(drawn) and not any((each[np.isfinite(each)] % 1).any() for each in drawn)
        return _number_ticks(axis, whole)

    def _add_legend(self, legend: Sequence[tuple[str, str]]) -> float:
        """Returns the height that it takes."""
        if not legend:
            return 0
        widths = [min(text_width(name), _WIDEST_NAME) + 25 for name, _ in legend]
        columns = len(legend) if sum(widths) <= _WIDTH else int(_WIDTH // max(widths))
        drawn = self.figure.legend(
            [Patch(facecolor=colour) for _, colour in legend],
            [""] * len(legend),
            loc="upper left",
            ncols=columns,
            frameon=False,
            borderpad=0,
            borderaxespad=0.2,
            handlelength=0.75,
            handleheight=0.75,
            handletextpad=0.4,
            columnspacing=1,
            labelspacing=0.35,
        )
        for text, (name, _) in zip(drawn.get_texts(), legend, strict=True):
            _write(text, name, _WIDEST_NAME)
        return _LINE_HEIGHT * -(-len(legend) // columns)


def _number_ticks(axis: Axis, whole: bool) -> Ticks:
    low, high = axis.get_view_interval()
    places = ticker.MaxNLocator(8, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    step = places[1] - places[0]
    spell = ticker.EngFormatter(sep="") if 2e3 <= step < 1e12 else "{:.10g}".format
    return [(at, spell(at) if abs(at) > step / 2 else "0") for at in places if low <= at <= high]


def _date_ticks(axis: Axis) -> Ticks:
    low, high = axis.get_view_interval()
    by_day = 2 <= high - low <= 62  # round days of the month would put the 1st right beside the 29th
    locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=5, interval_multiples=not by_day)
    axis.set_major_locator(locator)
    spell = dates.AutoDateFormatter(locator, UTC)
    return [(at, spell(at)) for at in locator() if low <= at <= high]


def _thinned(ticks: Ticks, most: float) -> Ticks:
    return ticks[:: int(len(ticks) // most) + 1]


def _widest(ticks: Ticks) -> float:
    return max((text_width(text) for _, text in ticks), default=0)


def _set_ticks(axis: Axis, ticks: Ticks, room: float) -> None:
    made = axis.set_ticks([place for place, _ in ticks])
    shown = [_write(tick.label1, text, room) for tick, (_, text) in zip(made, ticks, strict=True)]
    axis.set_major_formatter(ticker.FixedFormatter(shown))


def _write(artist: Text, text: str, room: float) -> str:
    """Writes as much as fits on one line, and returns it. Hovering then shows the artist's label."""
    artist.set_text(short := shortened(" ".join(text.splitlines()), room))
    artist.set_label("" if short == text else text)
    return short


class _PageRenderer(RendererSVG):
    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        """matplotlib's own fonts are not the browser's, and it warns of every Chinese character."""
        return text_width(s), 11.5, 2.5

    def draw_text(self, *arguments: Any, **options: Any) -> None:
        self.writer.start("g")
        if (artist := options.get("mtext")) and artist.get_label():
            self.writer.element("title", artist.get_label())
        super().draw_text(*arguments, **options)
        self.writer.end("g")

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Groups are left out, since their ids would repeat from chart to chart."""

    def close_group(self, s: str) -> None:
        pass


def _inline_svg(figure: Figure) -> Markup:
    """Without the header and the namespaces of an SVG file."""
    width, height = figure.bbox.size
    figure.draw(renderer := _PageRenderer(width, height, written := io.StringIO()))
    renderer.finalize()
    # Each pattern starts at a "<", which escaped text never holds.
    body = written.getvalue().partition("</defs>")[2]
    body = re.sub(r"(<[^>]*)xlink:href", r"\1href", body)
    body = re.sub(r'(<path[^>]* d=")([^"]*)', lambda path: path[1] + _compact(path[2]), body)
    return Markup(f'<svg viewBox="0 0 {width:.0f} {height:.0f}" role="img">{body}')


def _compact(path: str) -> str:
    """To a tenth of a pixel, and without spare spaces."""
    return re.sub(r"(?<=\.\d)\d+| \n|(?<=[ML]) ", "", path)
