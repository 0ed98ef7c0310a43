"""outfold evaluate"""

import json
from pathlib import Path

from outfold.commands.console import interval, note, print_table, required, trusted
from outfold.config.composing import compose
from outfold.runs.run import Run
from outfold.studies.evaluate import evaluate, evaluate_holdout


def main(words: list[str]) -> None:
    config = compose("evaluate", words).config
    run = Run.open(required(config, "run", "DIR"), trusted(config))
    if config["input"] is None:
        metrics = evaluate_holdout(run, Path(config["ledger"]), note)
    else:
        metrics = evaluate(run, config["input"], config["in_sample"], note)
    names = [name for name in metrics if name in run.metrics and not name.endswith(("_low", "_high"))]
    rows = [[name, metrics[name], interval(metrics, name), run.metrics[name]] for name in names]
    print_table(["", f"on {metrics['rows']:,} rows", "95% interval", "the run claimed"], rows)
    if "looks" in metrics:
        print(f"This is look {metrics['looks']} at these rows. Each choice made on them wears them out.")
    if config["output"] is not None:
        Path(config["output"]).write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")
