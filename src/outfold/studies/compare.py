"""`outfold compare`: compares finished runs with a baseline, row for row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any, Literal, get_args

import numpy as np

from outfold import notebook
from outfold.config.keys import flatten
from outfold.engine.scoring import values_by_seed
from outfold.errors import UserError, nearest
from outfold.metrics.bootstrap import why_no_interval
from outfold.metrics.metric import Metric
from outfold.runs.run import Run
from outfold.studies.finding import find_runs, metric_for
from outfold.studies.overfitting import overfit_probability
from outfold.studies.paired import Difference, Entry, differences
from outfold.studies.recording import ledger_of, without_plumbing
from outfold.studies.shared_rows import SharedTimes, shared_rows

Against = Literal["first", "best"]


@dataclass(frozen=True)
class Standing:
    run: Run
    value: float
    difference: Difference | None  # from the baseline; None for the baseline itself


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    standings: tuple[Standing, ...]  # in the order of the runs
    pairs: int  # how many comparisons the intervals allow for
    rows: int
    units: int  # rows, groups or blocks of time that the bootstrap drew
    seed_spread: float | None  # of the metric between single seeds, if some run has several
    why_no_interval: str | None
    shared: SharedTimes | None  # if the runs validated different times; all figures are then on these


def compare_runs(runs: Sequence[Run], metric: Metric, against: Against = "first") -> Comparison:
    paired, shared = shared_rows(runs)
    oofs = [run.validation.oof for run in runs]
    in_oof = [oof.validated[rows] for oof, rows in zip(oofs, paired, strict=True)]
    truth = oofs[0].truth.take(in_oof[0])
    metric.check(truth)
    # If any run knows that rows belong together, they do.
    units = min(
        (oof.constraints.take(rows).units(len(rows)) for oof, rows in zip(oofs, in_oof, strict=True)),
        key=lambda each: len(np.unique(each)),
    )
    variances = [_variance_between_seeds(run, metric) for run in runs]
    pooled = float(np.mean(known)) if (known := [each for each in variances if each]) else 0.0
    entries = [
        Entry(
            run.validation.score[rows],
            run.validation.prediction[rows],
            oof.fold[oof.validated[rows]],
            # It was measured on all the run's rows, and is larger on fewer.
            (pooled if variance is None else variance / len(oof.seeds)) * len(oof.validated) / len(rows),
            len(oof.seeds),
        )
        for run, oof, rows, variance in zip(runs, oofs, paired, variances, strict=True)
    ]
    values = [entry.measure(metric, truth) for entry in entries]
    # A baseline that is picked for its score could have been any of the runs, so every pair counts.
    base = 0 if against == "first" else int(np.argmax(metric.sign * np.array(values)))
    pairs = len(runs) - 1 if against == "first" else comb(len(runs), 2)
    found = differences(entries[base], entries[:base] + entries[base + 1 :], metric, truth, units, pairs)
    standings = tuple(map(Standing, runs, values, [*found[:base], None, *found[base:]]))
    return Comparison(
        metric,
        standings,
        pairs,
        len(units),
        len(np.unique(units)),
        pooled**0.5 or None,
        why_no_interval(units),
        shared,
    )


def _variance_between_seeds(run: Run, metric: Metric) -> float | None:
    if len(run.validation.oof.seeds) == 1:
        return None
    same = metric.name == run.info.metric_name
    by_seed = run.validation.by_seed if same else values_by_seed(run.validation, run.metric, metric)
    return float(np.var(by_seed, ddof=1))


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    settings: dict[str, list[Any]]  # each key that differs, with its value in each run
    tried: int  # runs and trials on these rows
    overfit_probability: float | None  # of the best run, where all validated the same dated rows

    def _repr_html_(self) -> str:
        """What `outfold compare` prints."""
        comparison, metric = self.comparison, self.comparison.metric
        standings = [
            [at, each.run.info.name, each.value, *_difference_cells(each.difference)]
            for at, each in enumerate(comparison.standings, 1)
        ]
        header = ["run", "name", metric.name, "difference", "95% interval", "verdict"]
        tables = [notebook.table(header, standings)]
        if self.settings:
            numbers = [str(row[0]) for row in standings]
            settings = [[key, *map(str, values)] for key, values in self.settings.items()]
            tables.append(notebook.table(["setting", *numbers], settings))
        title = f"{'Higher' if metric.maximise else 'Lower'} wins. Paired on {comparison.rows:,} rows."
        return notebook.card(title, *tables, notes=self._caveats())

    def _caveats(self) -> Iterator[str]:
        if (shared := self.comparison.shared) is not None:
            yield f"The runs' rows differ, so all figures are on the {shared.count:,} times that they share."
        if self.comparison.why_no_interval is not None:
            yield self.comparison.why_no_interval
        elif self.comparison.seed_spread is None:
            yield "With one seed a run, the intervals assume much seed noise. seeds=[0,1,2] would measure it."
        yield f"{self.tried:,} runs have been tried on these rows, and the best of many is partly luck."
        if self.overfit_probability is not None:
            yield f"The probability that the winner is overfitted is {self.overfit_probability:.0%}."


def _difference_cells(difference: Difference | None) -> list[Any]:
    if difference is None:
        return [None, None, "baseline"]
    return [difference.value, notebook.span(difference.low, difference.high), difference.verdict]


def compare(config: Mapping[str, Any]) -> Compared:
    if (against := config["against"]) not in get_args(Against):
        raise UserError(f"against is '{against}'. {nearest(str(against), get_args(Against))}")
    runs = find_runs(config)
    comparison = compare_runs(runs, metric_for(runs, config), against)
    tried = ledger_of(config).count("runs", runs[0].info.rows_hash)
    return Compared(
        comparison,
        differing_settings(runs),
        max(tried, len(runs)),
        overfit_probability(runs, comparison.metric),
    )


def differing_settings(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """A model or a feature step that some runs lack is one line, not a line for each of its keys."""
    configs = [without_plumbing(run.config) for run in runs]
    chosen: dict[str, list[Any]] = {}
    for group in ("model", "features"):
        for config in configs:
            entries = (config[group] or {}).items()
            config[group] = {name: node for name, node in entries if "_target_" in (node or {})}
        chosen[group] = [list(config[group]) for config in configs]
    flat = [dict(flatten(config)) for config in configs]
    differing = {group: names for group, names in chosen.items() if _vary(names)}
    for key in dict.fromkeys(key for each in flat for key in each):
        group, name, *_ = [*key.split("."), ""]
        having = [each for at, each in enumerate(flat) if group not in chosen or name in chosen[group][at]]
        if _vary([each.get(key) for each in having]):
            differing[key] = [each.get(key) for each in flat]
    for name in ("data_hash", "code_version"):
        if _vary(values := [getattr(run.info, name) for run in runs]):
            differing[name] = [value[:18] for value in values]
    return differing


def _vary(values: list[Any]) -> bool:
    return any(value != values[0] for value in values)
