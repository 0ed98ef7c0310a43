"""What Jupyter shows: results as HTML, and progress. Anywhere else, nothing is shown."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

_SECONDS_BETWEEN_UPDATES = 0.2


def card(title: str, *tables: str, notes: Iterable[str] = ()) -> str:
    """A result's HTML. `tables` come from `table`, and all else is plain text."""
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    body = f"<p><b>{escape(title)}</b></p>{''.join(tables)}{f'<ul>{items}</ul>' if items else ''}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'  # or two $ signs would make a formula


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In the notebook's own style, so that it suits light and dark themes."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell(each))}</td>' for each in row)}</tr>" for row in rows)
    return f'<table style="margin: 0.5em 0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.4g}"
    return "" if value is None else str(value)


def span(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{cell(low)} to {cell(high)}"


class ProgressLine:
    """One line of a cell's output, which is drawn again as work goes on. It needs no widgets."""

    def __init__(self, unit: str) -> None:
        self._unit, self._started, self._drawn = unit, time.monotonic(), 0.0
        self._handle: Any = None

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if not done:
            self._started = now
        if done in (0, total) or now - self._drawn > _SECONDS_BETWEEN_UPDATES:
            left = f", about {(now - self._started) * (total - done) / done:.0f} s left" if done else ""
            self.say(f"{done:,}/{total:,} {self._unit}{left}", f'value="{done}" max="{total}"')

    def count(self, done: int, total: int | None) -> None:
        """For work whose `total` may not be known."""
        if total is None:
            self.say(f"{done:,} {self._unit}")
        else:
            self(done, total)

    def say(self, text: str, extent: str = "") -> None:
        """With no `extent`, the bar only shows that work goes on."""
        self._draw({"text/html": f"<progress {extent}></progress> {escape(text)}", "text/plain": text})

    def clear(self) -> None:
        if self._handle is not None:
            self._draw({"text/html": "", "text/plain": ""})

    def _draw(self, content: dict[str, str]) -> None:
        self._drawn = time.monotonic()
        if self._handle is not None:
            self._handle.update(content, raw=True)
        elif _in_kernel():
            self._handle = sys.modules["IPython"].display.display(content, raw=True, display_id=True)


@contextmanager
def progress(unit: str) -> Iterator[ProgressLine]:
    """A line that goes when the work ends, however it ends."""
    line = ProgressLine(unit)
    try:
        yield line
    finally:
        line.clear()


def _in_kernel() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
