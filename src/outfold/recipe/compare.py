"""From the config of `compare` to a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from outfold.errors import UserError, nearest
from outfold.recipe.finding import find_runs, metric_for
from outfold.recipe.keys import flatten
from outfold.recipe.training import ledger_of, without_plumbing
from outfold.runs.run import Run
from outfold.studies.compare import Against, Comparison, compare_runs


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    settings: dict[str, list[Any]]  # each key that differs, with its value in each run
    tried: int  # runs and trials on these rows


def compare(config: Mapping[str, Any]) -> Compared:
    if (against := config["against"]) not in get_args(Against):
        raise UserError(f"against is '{against}'. {nearest(str(against), get_args(Against))}")
    runs = find_runs(config)
    comparison = compare_runs(runs, metric_for(runs, config), against)
    tried = ledger_of(config).count("runs", runs[0].info.rows_hash)
    return Compared(comparison, differing_settings(runs), max(tried, len(runs)))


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
