"""What a finished run, and a finished sweep, print."""

import statistics
from contextlib import suppress
from pathlib import Path

from outfold.commands.console import interval, note, number, print_table
from outfold.errors import UserError
from outfold.runs.folder import FAILED, FINISHED
from outfold.runs.run import Run
from outfold.studies.overfitting import overfit_probability
from outfold.studies.recording import ledger_of


def print_run(run: Run) -> None:
    name, metrics, validation = run.info.metric_name, run.metrics, run.validation
    for text in run.info.notes:
        note(text)
    weights = validation.post_processing.blender.weights_
    rows = [[model, value, "", f"{weights[model]:.2f}"] for model, value in validation.by_model.items()]
    print()
    print_table(
        ["", name, "95% interval", "weight"], [*rows, ["blend", run.value, interval(metrics, name), ""]]
    )
    if len(by_seed := validation.by_seed) > 1:
        print(f"seeds: {', '.join(map(number, by_seed))} (spread {number(statistics.stdev(by_seed))})")
    others = {
        key: value for key, value in metrics.items() if key != name and not key.endswith(("_low", "_high"))
    }
    print(
        ", ".join(
            f"{key} {value if isinstance(value, int) else number(value)}" for key, value in others.items()
        )
    )
    print(f"run: {run.folder}", flush=True)


def print_leaderboard(sweep: Path) -> int:
    """Returns how many jobs failed."""
    folders = [marker.parent for marker in sorted(sweep.rglob(FINISHED))]
    runs = [Run.open(folder) for folder in folders if (folder / "run.json").exists()]  # not their backtests
    for name, rows_hash in dict.fromkeys((run.info.metric_name, run.info.rows_hash) for run in runs):
        alike = [run for run in runs if (run.info.metric_name, run.info.rows_hash) == (name, rows_hash)]
        alike.sort(key=lambda run: run.value, reverse=alike[0].info.maximise)
        print()
        rows = [[run.value, interval(run.metrics, name), run.info.name, run.folder] for run in alike]
        print_table([name, "95% interval", "run", "folder"], rows)
        if (careful := alike[0].metrics.get(f"{name}_careful")) is not None:
            print(
                f"The winner's folds may flatter it. On the default folds, its {name} is {number(careful)}."
            )
        tried = max(ledger_of(alike[0].config).count("runs", rows_hash), len(alike))
        print(f"{tried} runs have been tried on these rows, and the best of many is partly luck.")
        with suppress(UserError):  # a user's own metric or blender must be trusted, which `compare` can do
            print_overfitting(overfit_probability(alike, alike[0].metric))
    failures = sorted(sweep.rglob(FAILED))
    for failure in failures:
        print(f"failed: {failure.parent}: {failure.read_text('utf-8').splitlines()[0]}")
    if len(runs) > 1:
        print(f"To see which differences are real: outfold compare runs={sweep}")
    return len(failures)


def print_overfitting(probability: float | None) -> None:
    if probability is not None:
        print(
            f"The probability that the winner is overfitted is {probability:.0%}: so often, the best run on "
            "half of the times is below the median on the other half. Luck gives about 50%."
        )
