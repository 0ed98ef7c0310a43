"""Writes a small run of each task, with an input and its scores, to tests/fixtures/format_N.

Run it once for each new format. Older formats' fixtures are never written again: they must always load.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import outfold
from outfold.data.exchange import simulate_exchange
from outfold.data.extremes import simulate_extremes
from outfold.data.market import simulate_market
from outfold.runs.storage import FORMAT

FIXTURES = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / f"format_{FORMAT}"
SMALL = {
    "lightgbm": ["rounds=6"],
    "xgboost": ["rounds=6"],
    "forest": ["trees=2"],
    "svr": ["max_rows=100"],
    "mlp": ["width=8", "epochs=2"],
    "transformer": ["width=4", "epochs=1"],
    "autoencoder": ["width=4", "code=4", "epochs=1"],
    "seq2seq": ["width=4", "epochs=1"],
    "ordinal": ["classifier.rounds=3", "quantiles=[0.3,0.7]"],
}


def write(task: str, frame: pd.DataFrame, new: pd.DataFrame, models: str, *overrides: str, **roles) -> None:
    small = [f"model.{name}.{setting}" for name in models.split(",") for setting in SMALL.get(name, [])]
    words = [f"model=[{models}]", *small, "splitter.folds=2", "tracking=none", "engine.cores=1", *overrides]
    run = outfold.train(frame, [*words, f"hydra.run.dir={task}/run"], **roles)
    new.to_parquet(f"{task}/input.parquet", index=False)
    run.predict(f"{task}/input.parquet").to_parquet(f"{task}/expected.parquet")
    shutil.make_archive(str(FIXTURES / task), "zip", task)


def main() -> None:
    FIXTURES.mkdir(parents=True)
    market = simulate_market(600, features=6, blocks=2, slice_rows=20, signal=4)
    market = market.assign(
        venue=np.array(["a", "b", "c"])[market.index % 3], date=pd.to_datetime(market["date"], unit="D")
    )
    levels, exchange = simulate_extremes(700), simulate_exchange(years=1)
    exchange = exchange[exchange["product"] == exchange["product"][0]].groupby("date").head(2)
    classes = levels.assign(level=pd.qcut(levels["level"], 3, ["low", "mid", "high"]).astype(str))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write(
            "binary",
            market[:500],
            market[500:],
            "lightgbm,xgboost,forest,linear,mlp,transformer,autoencoder",
            "features=[pairs,blocks,slices,ranks,terms,prune]",
            "features.blocks.count=2",
            "blender=rank",
            target="action",
            slice="ts_id",
            weight="weight",
            ignore="resp",
        )
        write("multiclass", classes[:300], classes[680:], "lightgbm,xgboost,mlp", target="level")
        write(
            "regression",
            levels[:600],
            levels[600:],
            "linear,ordinal",
            "experiment=tails",
            "model.boundaries.classifier.rounds=6",
            "task.transform=log",
            target="level",
        )
        roles = {"series": "contract", "product": "product", "time": "date", "expiry": "expiry"}
        models = "last,arima,svr,seq2seq,lightgbm"
        write(
            "forecast",
            exchange,
            exchange,
            models,
            "experiment=futures",
            horizon=2,
            target=["volume", "open_interest"],
            **roles,
        )


if __name__ == "__main__":
    main()
