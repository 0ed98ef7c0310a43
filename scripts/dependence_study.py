"""How often do the default folds miss a dependence, and how often are they careful for nothing?

    python scripts/dependence_study.py [--seed 1] [--each 20] [FOLDER ...]

It simulates `--each` tables of every kind in dependence_tables.py. A FOLDER holds train.parquet and
roles.json of a real table without a time: it is shuffled and sorted as a fair table, and gets copies as a
trap. Exits non-zero unless both errors are under 5%. The thresholds were set with seed 0.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from dependence_tables import FAIR, TRAPS

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.overrides import as_override

Case = tuple[str, bool, pd.DataFrame, dict]  # its kind, whether it is a trap, the table, its roles


def simulated(seed: int, each: int) -> Iterator[Case]:
    for kind, make in enumerate([*TRAPS, *FAIR]):
        for number in range(each):
            frame, roles = make(np.random.default_rng([seed, kind, number]))
            yield make.__name__, make in TRAPS, frame, {"target": "y", **roles}


def real(folders: list[Path], seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for folder in folders:
        frame, roles = (
            pd.read_parquet(folder / "train.parquet"),
            json.loads((folder / "roles.json").read_text()),
        )
        if "time" in roles:
            continue
        frame = frame.drop_duplicates().sample(frac=1, random_state=rng)
        yield "real, shuffled", False, frame, roles
        yield "real, sorted by label", False, frame.sort_values(roles["target"]), roles
        yield "real, sorted by a column", False, frame.sort_values(rng.choice(list(frame))), roles
        if "group" not in roles:
            again = pd.concat([frame, frame.sample(frac=0.3, random_state=rng)])
            yield "real, with copies", True, again.assign(key=rng.permutation(len(again))), roles


def found_in(frame: pd.DataFrame, roles: dict) -> list[str]:
    words = ["dataset=file", *(as_override(f"dataset.{key}", value) for key, value in roles.items())]
    dataset = load_dataset(compose("train", words).config, frame.reset_index(drop=True))
    return [each.found for each in dataset.dependence.findings]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", type=int, default=20)
    args, results, start = parser.parse_args(), [], time.process_time()
    for cases in (simulated(args.seed, args.each), real(args.folders, args.seed)):
        for number, (kind, trap, frame, roles) in enumerate(cases):
            if wrong := bool(found := found_in(frame, roles)) != trap:
                print(f"{kind} {number}, {frame.shape}, {roles}: {found or 'missed'}", file=sys.stderr)
            results.append({"trap": trap, "kind": kind, "wrong": wrong})
    table = pd.DataFrame(results)
    print(table.groupby(["trap", "kind"], sort=False)["wrong"].agg(tables="size", wrong="sum"))
    for trap, error in ((True, "traps missed"), (False, "fair tables given careful folds")):
        wrong = table.loc[table["trap"] == trap, "wrong"]
        print(f"{error}: {wrong.sum()} of {len(wrong)} ({wrong.mean():.1%})")
    print(f"{time.process_time() - start:.0f} CPU seconds")
    return int(table.groupby("trap")["wrong"].mean().max() >= 0.05)


if __name__ == "__main__":
    sys.exit(main())
