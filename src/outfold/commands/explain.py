"""outfold explain"""

import re

from outfold.commands.console import ProgressBar, note, print_table, required, trusted
from outfold.config.composing import compose
from outfold.runs.run import Run
from outfold.studies.explain.explain import explain
from outfold.studies.explain.page import units

_COLUMNS_SHOWN = 10


def main(words: list[str]) -> None:
    # To Hydra `model` is a group, so the key is `of`; but model=NAME is what users will type.
    config = compose("explain", [re.sub("^model=", "of=", word) for word in words]).config
    run = Run.open(required(config, "run", "DIR"), trusted(config))
    explanation, folder = explain(run, config, note, config["input"], progress=ProgressBar("folds"))
    print(f"{explanation.subject.name}, {len(explanation.shapley.rows):,} rows, in {units(explanation)}")
    top = explanation.summary.head(_COLUMNS_SHOWN)
    rows = [[name, each["importance"], f"{each['share']:.1%}"] for name, each in top.iterrows()]
    print_table(["column", "mean |contribution|", "share"], rows)
    for flag in explanation.flags:
        print(f"warning: {flag}")
    print(f"page: {folder / 'explain.html'}")
