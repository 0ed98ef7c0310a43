"""outfold tune"""

import sys

from outfold.commands.compare import difference_cells
from outfold.commands.console import interval, note, number, print_table
from outfold.config.composing import compose
from outfold.studies.tune.search import Trial
from outfold.studies.tune.tune import tune


def main(words: list[str]) -> None:
    recipe = compose("tune", words)
    tuned = tune(recipe, note, _print_trial)
    check, name = tuned.check, tuned.metric
    pruned = sum(trial.value is None for trial in tuned.trials)
    print(f"\nThe best of {len(tuned.trials)} trials, of which {pruned} were pruned:")
    print_table(["setting", "value"], [[key, str(value)] for key, value in tuned.settings.items()])
    print()
    print_table(
        [name, "in the search", f"on {check.rows:,} held-out rows", "95% interval"],
        [
            [label, scores.claimed, scores.held_out[name], interval(scores.held_out, name)]
            for label, scores in (("defaults", check.defaults), ("winner", check.winner))
        ],
    )
    value, span, verdict = difference_cells(check.difference)
    print(f"The winner against the defaults, held out: {value} ({span}), {verdict}.")
    if check.defaults_led:
        print("No trial beat the defaults in the search. Keep them, or search for longer.")
    if tuned.looks > 1:
        print(f"This is look {tuned.looks} at these rows. Each choice made on them wears them out.")
    print(f"search: {tuned.folder} (to go on, add hydra.run.dir={tuned.folder} and a larger budget)")
    print(f"wrote {tuned.experiment}: outfold train experiment={tuned.experiment.stem}")


def _print_trial(count: int, trial: Trial) -> None:
    outcome = f"pruned after fold {len(trial.by_fold)}" if trial.value is None else number(trial.value)
    print(f"trial {count}: {outcome}", file=sys.stderr, flush=True)
