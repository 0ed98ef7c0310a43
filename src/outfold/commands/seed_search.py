"""outfold seed-search"""

import shlex
import sys

from outfold.commands.console import ProgressBar, interval, note, number, print_table
from outfold.config.composing import compose
from outfold.studies.seed_search.search import SeedScore
from outfold.studies.seed_search.seed_search import seed_search


def main(words: list[str]) -> None:
    searched = seed_search(compose("seed-search", words), note, ProgressBar("seeds screened"), _print_seed)
    run, check = searched.run, searched.check
    for text in run.info.notes:
        note(text)
    name, winner = run.info.metric_name, check.scores[0]
    print(
        f"\nScreened {searched.screened:,} seeds, kept {searched.kept:,}, trained on {len(check.scores):,}."
    )
    print_table(
        [name, "claimed", f"on {check.rows:,} held-out rows", "95% interval"],
        [
            [f"winner, seed {winner.seed}", winner.claimed, winner.held_out, interval(check.winner, name)],
            ["typical seed", *check.typical, ""],
            [f"average of the top {check.averaged}", "", check.average[name], interval(check.average, name)],
        ],
    )
    print("The winner's claim is the best of many, so it is partly luck. Expect its held-out score.")
    print(f"run: {run.folder}")
    print(f"To make it again: outfold train {shlex.join(run.info.overrides)}")


def _print_seed(count: int, score: SeedScore) -> None:
    print(f"trial {count}, seed {score.seed}: {number(score.claimed)}", file=sys.stderr, flush=True)
