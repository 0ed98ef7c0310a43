"""The step that looks into the past of the table's other columns, where that helps."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.candidates import binned, probe_margins, select_candidates
from outfold.features.history.evaluation import Evaluator
from outfold.features.history.expressions import Expression, column
from outfold.features.history.step import HISTORY, LookingBack, parsed
from outfold.numerics.links import sigmoid
from outfold.numerics.term_selection import responses

Change = tuple[str, str]  # a column, and a key of `candidates`

# Candidates are tried on the latest training rows: so many values in all, but no fewer times than this.
_CELLS, _FEWEST_TIMES = 20_000_000, 100
_SAMPLE_ROWS = 30_000
_CHOOSING_SHARE = 0.7  # of those times; the later ones check the choice


@dataclass
class Changes(LookingBack):
    """Tries each expression of `candidates` on each of the file's columns of numbers, called `x` there.

    The earlier training times choose up to `most`. They are kept only if a small booster then does better
    on the later training times.
    """

    candidates: dict[str, str | None]
    most: int
    least_gain: float
    chosen_: list[Change] = field(init=False, repr=False)

    @property
    def row_wise(self) -> bool:
        return hasattr(self, "chosen_") and not self.chosen_

    @property
    def lookback(self) -> int:
        expressions = self._added if hasattr(self, "chosen_") else self._expressions(["x"], True)
        return max((each.lookback for each in expressions.values()), default=0)

    def applies_to(self, table: Table) -> bool:
        return table.roles.time is not None and self.most > 0 and bool(self._expressions(["x"], True))

    def fit(self, table: Table, targets: Targets) -> None:
        sources = [each.name for each in table.features.columns if is_plain_number(each)]
        tried, self.chosen_ = self._expressions(sources, table.roles.series is not None), []
        if not tried:
            return
        time = table.codes("time")
        assert time is not None
        enough = np.quantile(time, max(1 - _CELLS / len(tried) / len(time), 0), method="lower")
        latest = np.flatnonzero(time >= min(enough, time.max() - _FEWEST_TIMES))
        table, targets, time = table.take(latest), targets.take(latest), time[latest]
        drawn = np.sort(np.random.default_rng(0).permutation(len(time))[:_SAMPLE_ROWS])
        cut = np.quantile(time[drawn], _CHOOSING_SHARE, method="lower")
        early, late = drawn[time[drawn] <= cut], drawn[time[drawn] > cut]
        if not len(late):
            return

        bins = dict(zip(tried, map(binned, Evaluator(table).values(tried.values(), early)), strict=True))
        sample = table.features.take(early), targets.take(early)
        trial = replace(self)
        trial.chosen_ = select_candidates(bins, *sample, self.most, self.least_gain)
        error = partial(_error, targets=targets, train=early, scored=late)
        if trial.chosen_ and error(trial.transform(table)) < error(table.features):
            self.chosen_ = trial.chosen_

    def transform(self, table: Table) -> Features:
        return super().transform(table) if self.chosen_ else table.features

    def transform_rows(self, table: Table, rows: np.ndarray) -> Features:
        kept = table.features.take(rows)
        if not self.chosen_:
            return kept
        return Evaluator(table).widened(kept, self._added, rows)

    @cached_property
    def _added(self) -> dict[Column, Expression]:
        tried = self._expressions([source for source, _ in self.chosen_], True)
        return {Column(f"{x} {name}", x, HISTORY): tried[x, name] for x, name in self.chosen_}

    def _expressions(self, sources: list[str], has_series: bool) -> dict[Change, Expression]:
        return {
            (source, name): expression
            for source in sources
            for name, text in self.candidates.items()
            if (expression := parsed(text, {"x": column(source)}, f"changes.candidates.{name}"))
            and (has_series or not expression.compares_series)
        }


def is_plain_number(each: Column) -> bool:
    """Whether it is a column of numbers as the file has it, and no part of a date."""
    return each.kind == "raw" and not each.categories and each.name == each.block


def _error(features: Features, targets: Targets, train: np.ndarray, scored: np.ndarray) -> float:
    """The squared error on the `scored` rows of a small booster that learns from the `train` rows."""
    ys = responses(targets).T
    margins = probe_margins(
        features.take(train), list(ys[:, train]), targets.has_classes, features.take(scored)
    )
    expected = np.array([sigmoid(each) if targets.has_classes else each for each in margins])
    return float(np.mean((ys[:, scored] - expected) ** 2))
