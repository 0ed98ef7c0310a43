"""Price panels: outfold beside qlib, how time and memory grow with the rows, and what one new day costs."""

import sys
import time
from functools import partial
from timeit import repeat

import pandas as pd

import outfold
from benchmarks.measure import OUTFOLD, Setup, given, measure, show
from outfold.datasets.stocks import simulate_stocks

ROLES = {"time": "date", "series": "ticker", "price": "close", "horizon": 5}
_TEN_YEARS = 2500


def prices(setup: Setup) -> None:
    file = setup.data / "prices" / "stocks.parquet"
    for label in ("risk", "return"):
        case = file, "--label", label
        show(**measure(given(setup.qlib, "--qlib"), setup.bench / "peer_qlib.py", *case).result)
        for words in (), ("--set", "model=lightgbm"):
            print(*words, measure(sys.executable, setup.bench / "prices.py", *case, *words).output, end="")


def large_panels(setup: Setup) -> None:
    """`experiment=stocks` from an empty cache, and its out-of-fold backtest."""
    for stocks in (200, 2000):
        _bars(stocks, _TEN_YEARS).to_parquet(file := f"{stocks}.parquet")
        table = [f"dataset.{key}={each}" for key, each in (ROLES | {"path": file}).items()]
        jobs = {
            "train": ["experiment=stocks", "dataset=file", *table, f"hydra.run.dir=run{stocks}"],
            "backtest": [f"run=run{stocks}"],
        }
        for job, words in jobs.items():
            done = measure(OUTFOLD, job, *words, weigh=True)
            show(rows=stocks * _TEN_YEARS, job=job, seconds=done.seconds, peak_gb=done.peak_gb)


def new_day(setup: Setup) -> None:
    """A loaded model scores the day after its training table, then five years of 500 stocks."""
    bars = _bars(500, _TEN_YEARS // 2)
    is_new = bars["date"] == bars["date"].max()
    trained = outfold.train(bars[~is_new], ["experiment=stocks", "tracking=none"], **ROLES)
    predict = outfold.load(trained.folder).predict
    day, whole = (
        min(repeat(partial(predict, rows, in_sample=True), timer=time.process_time, number=1, repeat=5))
        for rows in (bars[is_new], bars)
    )
    show(one_day=day, whole_file=whole, ratio=whole / day)


def _bars(stocks: int, days: int) -> pd.DataFrame:
    return simulate_stocks(stocks, days, turnover=0).drop(columns="signal")
