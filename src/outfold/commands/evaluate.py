"""outfold evaluate"""

import json
from pathlib import Path

from outfold.commands.console import interval, note, print_table, required, trusted
from outfold.recipe.composing import compose
from outfold.recipe.evaluating import evaluate, evaluate_holdout
from outfold.runs.run import Run


def main(words: list[str]) -> None:
    config = compose("evaluate", words).config
    run = Run.open(required(config, "run", "DIR"), trusted(config))
    if config["input"] is None:
        figures = evaluate_holdout(run, Path(config["ledger"]), note)
    else:
        figures = evaluate(run, config["input"], config["in_sample"], note)
    names = [name for name in figures if name in run.metrics and not name.endswith(("_low", "_high"))]
    rows = [[name, figures[name], interval(figures, name), run.metrics[name]] for name in names]
    print_table(["", f"on {figures['rows']:,} rows", "95% interval", "the run claimed"], rows)
    if "looks" in figures:
        print(f"This is look {figures['looks']} at these rows. Each choice made on them wears them out.")
    if config["output"] is not None:
        Path(config["output"]).write_text(json.dumps(figures, indent=2) + "\n", "utf-8")
