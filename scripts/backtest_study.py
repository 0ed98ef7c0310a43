"""Does the deflated Sharpe ratio see through a sweep? Sweeps on prices that nothing can foretell.

    python scripts/backtest_study.py [--sweeps 100] [--runs 10]

Each run of a sweep has a noise feature of its own, so the runs are independent and the winner is as lucky
as it can be. Trading is free, since costs would hide that luck. Exits non-zero if the winner's deflated
Sharpe ratio passes 0.95 in more than 8% of the sweeps.
"""

import argparse
import contextlib
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.config.keys import with_settings
from outfold.datasets.stocks import simulate_stocks
from outfold.engine.cross_validation import cross_validate
from outfold.metrics.performance import deflated_sharpe
from outfold.studies.recording import record_try

WORDS = [
    *("experiment=stocks", "dataset=file", "features=raw", "model=linear", "metric=net_sharpe@0"),
    *("dataset.time=date", "dataset.series=ticker", "dataset.price=close", "dataset.horizon=5"),
    *("splitter.folds=2", "tracking=none", "engine.cores=1"),
]


def sweep(config: dict, seed: int, runs: int) -> dict[str, float]:
    """The winner's figures. The others are cross-validated and counted, but to save time not written."""
    prices = simulate_stocks(stocks=20, days=400, sharpe=0, seed=seed)[["date", "ticker", "close"]]
    noise = np.random.default_rng([seed, 1]).normal(size=(len(prices), runs))
    frame = prices.join(pd.DataFrame(noise).add_prefix("x"))
    values = {}
    for kept in range(runs):
        ignored = ["close", *(f"x{other}" for other in range(runs) if other != kept)]
        job = with_settings(config, {"dataset.ignore": ignored})
        experiment = build_experiment(job, load_dataset(job, frame))
        values[",".join(ignored)] = cross_validate(experiment, build_runner(job))[0].metrics[config["metric"]]
        record_try(job, experiment.dataset.rows_hash)
    winner = outfold.train(frame, [*WORDS, f"dataset.ignore=[{max(values, key=values.__getitem__)}]"])
    result = outfold.backtest(winner, cost_bps=0)
    return result.metrics | {"undeflated": deflated_sharpe(result.returns["net"].to_numpy(), tries=1)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=100)
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        config = compose("train", WORDS).config
        winners = pd.DataFrame(sweep(config, seed, args.runs) for seed in range(args.sweeps))
    passed = (winners[["deflated_sharpe", "undeflated"]] > 0.95).sum()
    print(
        f"{args.sweeps} winners of {winners['tries'].mean():g} tries have a mean Sharpe ratio of "
        f"{winners['net_sharpe'].mean():.2f}. {passed['deflated_sharpe']} pass 0.95 once deflated, and "
        f"{passed['undeflated']} would as a single try."
    )
    return int(passed["deflated_sharpe"] > 0.08 * args.sweeps)


if __name__ == "__main__":
    sys.exit(main())
