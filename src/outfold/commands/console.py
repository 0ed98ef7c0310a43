"""Progress, tables and notes on the terminal."""

import sys
import time
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from tqdm import tqdm

from outfold.errors import UserError

_SECONDS_BETWEEN_LINES = 2.0


class ProgressBar:
    """A bar with the time left on a terminal, and plain lines anywhere else."""

    def __init__(self, unit: str = "fits") -> None:
        self._unit, self._started, self._printed = unit, 0.0, 0.0
        self._bar: tqdm | None = None

    def __call__(self, done: int, total: int) -> None:
        if not done:
            self._started = self._printed = time.monotonic()
            shape = "{n}/{total} {unit} |{bar}| {elapsed}, {remaining} left"
            self._bar = tqdm(
                total=total, unit=self._unit, bar_format=shape, smoothing=0, leave=False, disable=None
            )
        if self._bar is not None and not self._bar.disable:
            self._bar.update(done - self._bar.n)
            if done == total:
                self._bar.close()
        elif done and (done == total or time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES):
            self._printed = time.monotonic()
            spent = self._printed - self._started
            left = spent * (total - done) / done
            print(
                f"{done}/{total} {self._unit}, {spent:.0f} s, about {left:.0f} s left",
                file=sys.stderr,
                flush=True,
            )


@cache
def note(text: str) -> None:
    """Says each text once, however many jobs of a sweep come upon it."""
    print(f"note: {text}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [
        list(header),
        *([number(cell) if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def number(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.4g}"


def interval(metrics: Mapping[str, float], name: str) -> str:
    if f"{name}_low" not in metrics:
        return ""
    return f"{number(metrics[f'{name}_low'])} to {number(metrics[f'{name}_high'])}"


def required(config: Mapping[str, Any], key: str, example: str) -> Any:
    if config[key] in (None, []):
        raise UserError(f"{key} is not set. Add {key}={example}.")
    return config[key]


def trusted(config: Mapping[str, Any]) -> list[str]:
    return config["trust"] if isinstance(config["trust"], list) else [config["trust"]]
