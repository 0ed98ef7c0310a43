"""outfold evaluate"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from outfold.commands.console import interval, note, print_table, required, trusted
from outfold.config.composing import compose
from outfold.runs.run import Run
from outfold.studies.evaluate import Breakdown, evaluate, evaluate_holdout


def main(words: list[str]) -> None:
    config = compose("evaluate", words).config
    run = Run.open(required(config, "run", "DIR"), trusted(config))
    breakdown = Breakdown.of(config["by"], config["page"])
    if config["input"] is None:
        metrics = evaluate_holdout(run, Path(config["ledger"]), note, None, breakdown)
    else:
        metrics = evaluate(run, config["input"], config["in_sample"], note, breakdown)
    names = [name for name in metrics if name in run.metrics and not name.endswith(("_low", "_high"))]
    rows = [[name, metrics[name], interval(metrics, name), run.metrics[name]] for name in names]
    print_table(["", f"on {metrics['rows']:,} rows", "95% interval", "the run claimed"], rows)
    if breakdown is not None:
        _print_periods(run.info.metric_name, breakdown.by, metrics)
        print(f"page: {breakdown.page_for(run)}")
    if "looks" in metrics:
        print(f"This is look {metrics['looks']} at these rows. Each choice made on them wears them out.")
    if config["output"] is not None:
        Path(config["output"]).write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")


def _print_periods(name: str, by: str, metrics: Mapping[str, Any]) -> None:
    rows = [
        [each["period"], f"{each['rows']:,}", each.get(name, ""), interval(each, name)]
        for each in metrics["periods"]
    ]
    print()
    print_table([by, "rows", name, "95% interval"], rows)
    if len(rows) > 1:
        print(f"The later half of the {by}s against the earlier: {metrics['trend']}.")
