"""An SVG drawing with axes and a legend. Its methods take data coordinates. All text is escaped here."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from outfold.report.scales import GREY, GRID, INK, Axis, shade

WIDTH, PLOT_HEIGHT, LINE_HEIGHT = 420, 205, 16
WIDEST_LABEL = 175
COLOUR_STEPS = 12


def element(tag: str, content: str = "", **attributes: object) -> Markup:
    written = Markup("").join(
        Markup(' {}="{}"').format(name.replace("_", "-"), f"{each:.1f}" if isinstance(each, float) else each)
        for name, each in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, written, content)


def text_width(text: str) -> float:
    """An estimate, since only the browser knows the font."""
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    narrow = sum(each.islower() or each == " " for each in text)
    return 11.5 * wide + 5.7 * narrow + 6.8 * (len(text) - wide - narrow)


def shortened(text: str, width: float) -> str:
    """Cuts from the middle, because long names tend to differ at their ends."""
    keep = min(len(text), int(width) // 5) // 2
    short = text
    while text_width(short) > width and keep > 0:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


def category_axis(labels: Sequence[object], label: str = "", downward: bool = True) -> Axis:
    """Category i lies at i. Where there are many, only some are named."""
    every = len(labels) // 41 + 1
    ticks = tuple((float(place), str(each)) for place, each in enumerate(labels))[::every]
    first, last = -0.5, max(len(labels), 1) - 0.5
    return Axis(last, first, ticks, label) if downward else Axis(first, last, ticks, label)


class Canvas:
    def __init__(
        self,
        x: Axis,
        y: Axis,
        legend: Sequence[tuple[str, str]] = (),
        height: float = PLOT_HEIGHT,
        grid: str = "xy",
    ) -> None:
        """`legend` holds names and colours; `height` is that of the plotting area."""
        self.x, self.y, self.height = x, y, height
        self.parts: list[Markup] = []
        widest = min(max((text_width(name) for _, name in y.ticks), default=0), WIDEST_LABEL)
        self.left = widest + 9 + (LINE_HEIGHT if y.label else 0)
        self.width = WIDTH - 12 - self.left
        self.top = 8.0 + self._draw_legend(legend)
        self.bottom = self.top + height
        self._draw_axes(grid)

    def across(self, x: ArrayLike) -> np.ndarray:
        return self.left + self.x.share(x) * self.width

    def down(self, y: ArrayLike) -> np.ndarray:
        return self.bottom - self.y.share(y) * self.height

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, width: float = 1.8, dashed: bool = False) -> None:
        """A blank value leaves a gap."""
        dashes = "4 4" if dashed else "none"
        style = {"stroke": colour, "stroke_width": width, "stroke_dasharray": dashes}
        self.add("path", d=self._path(x, y), fill="none", stroke_linejoin="round", **style)

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        known = np.isfinite(x + low + high)
        x, low, high = x[known], low[known], high[known]
        self.add("path", d=self._path(np.r_[x, x[::-1]], np.r_[low, high[::-1]]), fill=colour, opacity="0.16")

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float = 6, opacity: float = 1) -> None:
        points = np.column_stack([self.across(x), self.down(y)])
        path = "".join(f"M{a:.1f} {b:.1f}h0" for a, b in points[np.isfinite(points).all(axis=1)].tolist())
        if path:
            style = {"stroke": colour, "stroke_width": size, "opacity": str(opacity)}
            self.add("path", d=path, stroke_linecap="round", **style)

    def shaded_dots(self, x: np.ndarray, y: np.ndarray, shares: np.ndarray, stops: tuple[str, ...]) -> None:
        """Dots coloured by `shares`, from 0 to 1. Blank ones are grey."""
        self.dots(x[np.isnan(shares)], y[np.isnan(shares)], GREY, 3.6, 0.7)
        steps = np.round(shares * COLOUR_STEPS)
        layers = np.arange(len(x)) % 4  # so that no one colour lies on top of all others
        for layer, turn in np.ndindex(4, COLOUR_STEPS + 1):
            step = COLOUR_STEPS - turn if layer % 2 else turn
            if (own := (layers == layer) & (steps == step)).any():
                self.dots(x[own], y[own], shade(step / COLOUR_STEPS, stops), 3.6, 0.7)

    def box(self, x: Sequence[float], y: Sequence[float], colour: str) -> None:
        (left, right), (top, bottom) = np.sort(self.across(x)), np.sort(self.down(y))
        if np.isfinite(left + right + top + bottom):
            self.add("rect", x=left, y=top, width=max(right - left, 0.5), height=bottom - top, fill=colour)

    def text(
        self, x: float, y: float, text: str, anchor: str = "middle", colour: str = "", room: float = WIDTH
    ) -> None:
        """At a place on the drawing, not in the data. Hovering shows the whole of a shortened text."""
        short = shortened(text, room)
        content = short if short == text else short + element("title", text)
        self.add("text", content, x=float(x), y=float(y) + 4, text_anchor=anchor, fill=colour or "inherit")

    def add(self, tag: str, content: str = "", /, **attributes: object) -> None:
        self.parts.append(element(tag, content, **attributes))

    def svg(self) -> Markup:
        height = self.bottom + 22 + (LINE_HEIGHT if self.x.label else 0)
        return element("svg", Markup("").join(self.parts), viewBox=f"0 0 {WIDTH} {height:.0f}", role="img")

    def _path(self, x: ArrayLike, y: ArrayLike) -> str:
        across, down = self.across(x), self.down(y)
        known = np.isfinite(across + down)
        moves = np.where(np.r_[False, known][:-1], "L", "M")[known]
        points = zip(moves, across[known].tolist(), down[known].tolist(), strict=True)
        return "".join(f"{move}{a:.1f} {b:.1f}" for move, a, b in points)

    def _draw_legend(self, legend: Sequence[tuple[str, str]]) -> float:
        """Returns the height that it took."""
        x, y = 2.0, 8.0
        for name, colour in legend:
            width = min(text_width(name), WIDEST_LABEL) + 25
            if x + width > WIDTH + 10:
                x, y = 2.0, y + LINE_HEIGHT
            self.add("rect", x=x, y=y - 4.5, width=9, height=9, rx=2, fill=colour)
            self.text(x + 13, y, name, "start", INK, WIDEST_LABEL)
            x += width
        return y + 8 if legend else 0

    def _draw_axes(self, grid: str) -> None:
        x, y = self.x, self.y
        every = int(len(x.ticks) * 24 // self.width) + 1
        for value, name in x.ticks[::every]:
            if "x" in grid:
                self.line([value, value], [y.low, y.high], GRID, 1)
            room = self.width * every / len(x.ticks) + (8 if "x" in grid else -3)
            self.text(float(self.across(value)), self.bottom + 12, name, room=room)
        for value, name in y.ticks[:: int(len(y.ticks) * 11 // self.height) + 1]:
            if "y" in grid:
                self.line([x.low, x.high], [value, value], GRID, 1)
            self.text(self.left - 6, float(self.down(value)), name, "end", room=WIDEST_LABEL)
        self.line([x.low, x.high], [y.low, y.low], GREY, 1)
        self.text(self.left + self.width / 2, self.bottom + 29, x.label, colour=INK, room=self.width)
        turn = f"translate(10 {self.top + self.height / 2:.0f}) rotate(-90)"
        self.add("text", shortened(y.label, self.height + 30), transform=turn, text_anchor="middle", fill=INK)
