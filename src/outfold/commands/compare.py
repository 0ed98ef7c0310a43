"""outfold compare"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from outfold.commands.console import number, print_table
from outfold.commands.summary import print_overfitting
from outfold.config.composing import compose
from outfold.studies.compare import Compared, Comparison, compare
from outfold.studies.paired import Difference


def main(words: list[str]) -> None:
    config = compose("compare", words).config
    compared = compare(config)
    _print_settings(compared)
    _print_standings(compared.comparison)
    print(f"{compared.tried:,} runs have been tried on these rows, and the best of many is partly luck.")
    print_overfitting(compared.overfit_probability)
    if config["output"] is not None:
        figures = [
            {"run": str(each.run.folder), compared.comparison.metric.name: each.value}
            | {"difference": each.difference and asdict(each.difference)}
            for each in compared.comparison.standings
        ]
        Path(config["output"]).write_text(json.dumps(figures, indent=2) + "\n", "utf-8")


def difference_cells(difference: Difference) -> list[str]:
    """The value, the interval and the verdict, as text."""
    low, high = difference.low, difference.high
    span = "no interval" if low is None or high is None else f"{_signed(low)} to {_signed(high)}"
    return [_signed(difference.value), span, difference.verdict]


def _signed(value: float) -> str:
    return f"{'+' if value > 0 else ''}{number(value)}"


def _print_settings(compared: Compared) -> None:
    table: list[Sequence[str]] = [["run", "folder", *compared.settings]]
    for at, each in enumerate(compared.comparison.standings):
        settings = [_spelt(values[at]) for values in compared.settings.values()]
        table.append([str(at + 1), str(each.run.folder), *settings])
    if len(compared.settings) > len(compared.comparison.standings):  # the longer side goes down the page
        table = list(zip(*table, strict=True))
    print_table(table[0], table[1:])
    print("" if compared.settings else "Their configs are the same.\n")


def _print_standings(comparison: Comparison) -> None:
    metric = comparison.metric
    rows = [
        [at, each.value, *(difference_cells(each.difference) if each.difference else ["", "", "baseline"])]
        for at, each in enumerate(comparison.standings, 1)
    ]
    print_table(["run", metric.name, "difference", "95% interval", "verdict"], rows)
    drawn = (
        "" if comparison.units == comparison.rows else f" in {comparison.units:,} groups or blocks of time"
    )
    many = f" The intervals allow for {comparison.pairs:,} comparisons." if comparison.pairs > 1 else ""
    print(
        f"\n{'Higher' if metric.maximise else 'Lower'} wins. Paired on {comparison.rows:,} rows{drawn}.{many}"
    )
    if (shared := comparison.shared) is not None:
        span = "" if shared.first is None else f", from {shared.first} to {shared.last}"
        print(
            f"The runs' rows differ, so all figures are on the {shared.count:,} times that they share{span}."
        )
    if comparison.why_no_interval is not None:
        print(comparison.why_no_interval)
    elif comparison.seed_spread is None:
        print("With one seed a run, the intervals assume much seed noise. seeds=[0,1,2] would measure it.")
    else:
        print(f"Single seeds spread by {number(comparison.seed_spread)}, which the intervals include.")


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelt, value))}]"
    return "-" if value is None else str(value)
