"""How often `outfold compare` calls runs different that differ only in their seeds, and finds a better one.

python scripts/compare_study.py [--tables 15]
"""

import argparse
import contextlib
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

import outfold
from outfold.metrics.catalogue import find_metric
from outfold.runs.run import Run
from outfold.studies.compare import Against, compare_runs

ROWS, GROUP_SIZE = 1000, 10
KINDS = {"binary": ("mcc", "auc"), "binary, grouped": ("mcc", "auc"), "regression": ("mse",)}


def simulate(kind: str, seed: int) -> pd.DataFrame:
    """Eight features, of which four matter. Rows of a group share part of their features and noise."""
    rng, group = np.random.default_rng(seed), np.arange(ROWS) // GROUP_SIZE
    values = rng.normal(size=(ROWS, 9))
    if "grouped" in kind:
        values = (values + rng.normal(size=(ROWS // GROUP_SIZE, 9))[group]) / np.sqrt(2)
    a, b, c, d, *_, noise = values.T
    level = a + 0.7 * b + 0.7 * c * d + noise
    frame = pd.DataFrame(values[:, :8], columns=list("abcdefgh"))
    frame["y"] = level if kind == "regression" else (level > 0.8).astype(int)
    return frame.assign(group=group) if "grouped" in kind else frame


def cases(frame: pd.DataFrame) -> Iterator[tuple[str, list[Run], Against]]:
    def train(*overrides: str) -> Run:
        quick = ["model=lightgbm", "tracking=none", "engine.cores=1"]
        return outfold.train(
            frame, [*quick, *overrides], target="y", group="group" if "group" in frame else None
        )

    first = train()
    alike = {
        "one model seed each": [first, train("seeds=[1]"), train("seeds=[2]")],
        "two model seeds each": [train("seeds=[0,1]"), train("seeds=[2,3]")],
        "splitter.seed": [first, train("splitter.seed=1"), train("splitter.seed=2")],
    }
    for case, runs in alike.items():
        for pair in combinations(runs, 2):
            yield case, list(pair), "first"
    yield "any of five against the best", [*alike["one model seed each"], *alike["splitter.seed"][1:]], "best"
    yield "with the strongest feature", [train("dataset.ignore=[a]"), first], "first"
    yield "with a weaker feature", [train("dataset.ignore=[b]"), first], "first"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=15, help="of each kind")
    tables = parser.parse_args().tables
    warnings.simplefilter("ignore")
    called: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for seed, (kind, metrics) in product(range(tables), KINDS.items()):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            for (case, runs, against), name in product(cases(simulate(kind, seed)), metrics):
                comparison = compare_runs(runs, find_metric(name, runs[0].info.task), against)
                verdicts = {each.difference.verdict for each in comparison.standings if each.difference}
                wanted = {"better"} if case.startswith("with") else {"better", "worse"}
                called[f"{kind}: {name}"][case].append(bool(verdicts & wanted))
        print(f"\nAfter table {seed + 1} of {tables}, {kind}: called different, or with a feature, better")
        print(pd.DataFrame(called).map(lambda each: f"{sum(each)}/{len(each)}").to_string(), flush=True)


if __name__ == "__main__":
    main()
