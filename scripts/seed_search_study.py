"""What a seed search is worth on held-out rows, and how fast its screen is.

python scripts/seed_search_study.py --speed
python scripts/seed_search_study.py a.parquet b.parquet --target y [--rows 2000] [--trials 100]
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.overrides import as_override
from outfold.splitters.kfold import KFold
from outfold.studies.seed_search.screen import evenest_seeds
from outfold.studies.seed_search.seed_search import seed_search

ROWS, SEEDS, SEEDS_IN_THE_LOOP = 3500, 1_000_000, 10_000


def time_the_screen() -> None:
    """The screen's time includes starting its processes."""
    from sklearn import model_selection

    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(ROWS), "y": (rng.random(ROWS) < 0.3).astype(int)})
    label, start = frame["y"].to_numpy(), time.perf_counter()
    for seed in range(SEEDS_IN_THE_LOOP):
        folds = model_selection.KFold(5, shuffle=True, random_state=seed).split(label)
        np.var([label[valid].mean() for _, valid in folds])
    loop = (time.perf_counter() - start) / SEEDS_IN_THE_LOOP
    print(f"a loop over KFold: {loop * 1e6:.0f} µs a seed, over {SEEDS_IN_THE_LOOP:,} seeds of {ROWS:,} rows")

    config = compose("seed-search", ["dataset=file", "dataset.target=y"]).config
    dataset = load_dataset(config, frame)
    for cores in sorted({1, cpu_count()}):
        start = time.perf_counter()
        evenest_seeds(KFold(5, 0, "none"), dataset, SEEDS, SEEDS // 100, cores)
        each = (time.perf_counter() - start) / SEEDS
        print(f"the screen on {cores} core(s): {each * 1e6:.1f} µs a seed, {loop / each:.0f} times as fast")


def check_table(path: Path, options: argparse.Namespace) -> dict[str, object]:
    frame = pd.read_parquet(path)
    frame = frame.sample(min(options.rows, len(frame)), random_state=0).reset_index(drop=True)
    words = ["dataset=file", as_override("dataset.target", options.target), "model=lightgbm", "tracking=none"]
    words += [f"trials={options.trials}", "holdout=0.5", f"engine.cores={options.cores}"]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        searched = seed_search(compose("seed-search", words), print, frame=frame)
    check, name = searched.check, searched.run.info.metric_name
    scores = pd.DataFrame(check.scores)
    return {
        "table": f"{path.parent.name}/{path.name}",
        "winner claimed": check.scores[0].claimed,
        "typical claimed": check.typical[0],
        "winner held out": check.winner[name],
        "typical held out": check.typical[1],
        "top average held out": check.average[name],
        "rank correlation": scores["claimed"].corr(scores["held_out"], method="spearman"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="Parquet files")
    parser.add_argument("--target", default="target")
    parser.add_argument("--rows", type=int, default=2000, help="sampled from each table; half are held out")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--cores", default="auto")
    parser.add_argument("--speed", action="store_true", help="time the screen beside a loop over KFold")
    options = parser.parse_args()
    if options.speed:
        time_the_screen()
    if options.tables:
        checks = [check_table(path, options) for path in options.tables]
        print(pd.DataFrame(checks).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
