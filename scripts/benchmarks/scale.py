"""How time and memory grow with the table, and with the number of runs."""

import sys
import time

import outfold
from benchmarks.measure import OUTFOLD, Setup, measure, show
from benchmarks.peers import MARKET
from outfold.datasets.market import simulate_market


def large(setup: Setup) -> None:
    for rows in (200_000, 2_000_000):
        ours = setup.score(setup.market(rows), *MARKET, weigh=True)
        show(**ours.result, peak_gb=ours.peak_gb)


def streaming(setup: Setup) -> None:
    """The memory of `predict` at ten times the rows."""
    roles = {"target": "action", "ignore": ["date", "ts_id", "weight", "resp"]}
    run = outfold.train(simulate_market(5_000, 40), ["model=[lightgbm,mlp]", "tracking=none"], **roles)
    for rows in (200_000, 2_000_000):
        simulate_market(rows, 40).to_parquet("new.parquet")
        done = measure(
            OUTFOLD, "predict", f"run={run.folder}", "input=new.parquet", "output=s.parquet", weigh=True
        )
        show(rows=rows, seconds=done.seconds, peak_gb=done.peak_gb)


def sweep(setup: Setup) -> None:
    def seconds(name: str, *words: str) -> float:
        return measure(
            OUTFOLD, "train", f"cache.dir={name}", f"tracking.uri=sqlite:///{name}.db", *words
        ).seconds

    one, six = seconds("one"), seconds("six", "-m", "blender=auto,rank,mean", "decision=auto,threshold")
    show(one_run=one, sweep_of_six=six, ratio=six / one)


def commands(setup: Setup) -> None:
    """Seconds and peak GB of each command on a CSV file of 20 features, and seconds from Python."""
    show(help=measure(OUTFOLD, "--help").seconds, python=measure(sys.executable, "-c", "").seconds)
    for rows in (3_000, 300_000):
        frame = simulate_market(rows, features=20).drop(columns=["date", "ts_id", "weight", "resp"])
        frame.to_csv(file := f"{rows}.csv", index=False)
        table, run = ["dataset=file", f"dataset.path={file}", "dataset.target=action"], f"run{rows}"
        jobs = {
            "train": ["train", *table, f"hydra.run.dir={run}"],
            "train again": ["train", *table, "blender=rank", f"hydra.run.dir={run}b"],
            "predict": ["predict", f"run={run}", f"input={file}", "output=scores.csv"],
            "evaluate": ["evaluate", f"run={run}", f"input={file}", "in_sample=true"],
            "compare": ["compare", f"runs=[{run},{run}b]"],
            "blend": ["blend", f"runs=[{run},{run}b]"],
            "explain": ["explain", f"run={run}"],
            "audit": ["audit", *table],
            "tune": ["tune", *table, "model=lightgbm", "trials=3"],
            "seed-search": ["seed-search", *table, "model=lightgbm", "trials=4", "screen=10000"],
        }
        for name, words in jobs.items():
            done = measure(OUTFOLD, *words, weigh=True)
            show(rows=rows, job=name, seconds=done.seconds, peak_gb=done.peak_gb)
        start = time.perf_counter()
        trained = outfold.train(frame, ["cache.dir=python"], target="action")
        middle = time.perf_counter()
        trained.predict(frame)
        show(rows=rows, python_train=middle - start, python_predict=time.perf_counter() - middle)
