"""Writes small runs that hold every built-in part, each with an input and its scores.

python scripts/make_fixtures.py

They go to tests/fixtures/format_N, for the format that outfold now writes. A fixture that exists is never
written again: it stands for the runs that users have.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import outfold
from outfold.datasets.exchange import simulate_exchange
from outfold.datasets.extremes import simulate_extremes
from outfold.datasets.market import simulate_market
from outfold.runs.run import Run
from outfold.runs.storage import FORMAT, TRUST_ALL

FIXTURES = Path(__file__).resolve().parents[1] / "tests" / "fixtures"
SMALL = {
    "lightgbm": ["rounds=6"],
    "extra_trees": ["rounds=6"],
    "xgboost": ["rounds=6"],
    "catboost": ["rounds=6"],
    "forest": ["trees=2"],
    "svr": ["max_rows=100"],
    "mlp": ["layers=1", "epochs=2"],
    "deep": ["layers=2", "width=4", "epochs=2"],
    "kernel": ["max_rows=40"],
    "transformer": ["width=4", "epochs=1"],
    "autoencoder": ["width=4", "code=4", "epochs=1"],
    "seq2seq": ["width=4", "epochs=1"],
    "ordinal": ["classifier.rounds=3", "quantiles=[0.3,0.7]"],
}
HERE = ["tracking=none", "hydra.run.dir=run"]
MARKET_ROLES = {"target": "action", "slice": "ts_id", "weight": "weight", "ignore": "resp"}
FUTURES_ROLES = {"series": "contract", "product": "product", "time": "date", "expiry": "expiry"}


def train(table: pd.DataFrame, models: str, *overrides: str, job=outfold.train, **roles) -> Run:
    """From a file that stays in the fixture, so that the run can read its table again."""
    table.to_parquet("table.parquet", index=False)
    small = [f"model.{name}.{setting}" for name in models.split(",") for setting in SMALL.get(name, [])]
    words = [f"model=[{models}]", *small, "splitter.folds=2", "engine.cores=1", *HERE, *overrides]
    return job("table.parquet", words, **roles)


def market() -> pd.DataFrame:
    frame = simulate_market(600, features=6, blocks=2, slice_rows=20, signal=4)
    return frame.assign(
        venue=np.array(["a", "b", "c"])[frame.index % 3], date=pd.to_datetime(frame["date"], unit="D")
    )


def shop(rows: int = 360) -> pd.DataFrame:
    """Independent rows with a column of each kind. `y` follows a difference, a number and a category."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(2)).add_prefix("x")
    frame["twin"] = (frame["x0"] + rng.normal(0, 0.2, rows)).round(2)
    frame["colour"] = rng.choice(["red", "Green", "blue", None], rows)
    frame["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(20_000, size=rows), "h")
    frame["code"] = 20180100 + rng.integers(1, 29, rows)
    frame["key"] = [f"{row:04}" for row in rng.permutation(rows)]
    level = 8 * (frame["twin"] - frame["x0"]) + 2 * frame["x1"] + (frame["colour"] == "red")
    frame.loc[rng.random(rows) < 0.1, "x2"] = np.nan
    return frame.assign(y=np.where(level + rng.normal(0, 0.5, rows) > 0, "yes", "no"))


def binary() -> pd.DataFrame:
    models = "lightgbm,xgboost,forest,linear,mlp,transformer,autoencoder"
    steps = ["features=[pairs,blocks,slices,ranks,terms,prune]", "features.blocks.count=2"]
    train(market()[:500], models, *steps, "model.mlp.width=8", "blender=rank", **MARKET_ROLES)
    return market()[500:]


def multiclass() -> pd.DataFrame:
    levels = simulate_extremes(700)
    classes = levels.assign(level=pd.qcut(levels["level"], 3, ["low", "mid", "high"]).astype(str))
    train(classes[:300], "lightgbm,xgboost,mlp", "model.mlp.width=8", target="level")
    return classes[680:]


def regression() -> pd.DataFrame:
    levels, rule = simulate_extremes(700), ["experiment=tails", "model.boundaries.classifier.rounds=6"]
    train(levels[:600], "linear,ordinal", *rule, "task.transform=log", target="level")
    return levels[600:]


def forecast() -> pd.DataFrame:
    exchange = simulate_exchange(years=1)
    exchange = exchange[exchange["product"] == exchange["product"][0]].groupby("date").head(2)
    earlier = exchange[exchange["date"] < exchange["date"].unique()[-30]]
    models, target = "last,arima,svr,seq2seq,lightgbm", ["volume", "open_interest"]
    train(earlier, models, "experiment=futures", horizon=2, target=target, fee="fee", **FUTURES_ROLES)
    return exchange


def one_series() -> pd.DataFrame:
    """Models that are not made for series, on a table with nothing but a date and a target."""
    days, rng = pd.bdate_range("2023-01-02", periods=200), np.random.default_rng(0)
    sales = pd.DataFrame({"date": days, "sales": rng.poisson(50 + 10 * days.weekday)})
    train(sales[:160], "last,xgboost,linear", "experiment=futures", horizon=2, target="sales", time="date")
    return sales


def refit() -> pd.DataFrame:
    """Dated rows with a holdout. The signal is weak, so the MLP takes its smaller automatic sizes."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(800, 4)).round(2), columns=["a", "b", "c", "y"])
    frame = frame.assign(date=pd.date_range("2024-01-01", periods=200).repeat(4), stock=list("wxyz") * 200)
    frame["venue"] = np.where(frame.index < 400, "old", "new")  # the first fold numbers these otherwise
    roles = {"time": "date", "series": "stock", "horizon": 1, "holdout": 0.25}
    train(frame[:600], "extra_trees,mlp", "features=ranks", target="y", **roles)
    return frame[600:]


def selection() -> pd.DataFrame:
    """Pairs that are kept, the MLP's larger automatic sizes, and a quota."""
    words = ["features=pairs", "features.pairs.least_gain=1", "decision=top_n", "decision.n=0.3"]
    train(shop()[:300], "lightgbm,mlp", *words, "splitter=stratified", target="y", id="key")
    return shop()[300:]


def weak_signal() -> pd.DataFrame:
    """Terms that are kept, and the steps that look along a slice."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(3100, 4)).round(1), columns=list("abcd"))
    level = 0.13 * frame["a"] * frame["b"] + 0.25 * frame["c"].clip(lower=0.5) + rng.normal(size=3100)
    frame = frame.assign(moment=frame.index // 50, y=level.round(1))
    steps = ["features=[terms,slices,ranks]", "features.terms.min_columns=4", "features.terms.keep=3"]
    along = ["features.slices.mode=causal", "features.ranks.within=slice"]
    train(frame[:3000], "linear", *steps, *along, target="y", slice="moment")
    return frame[3000:]


def tails() -> pd.DataFrame:
    """An override that is switched on, as a straight line cannot reach the rare high values."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 2)).round(1), columns=["a", "b"])
    frame["y"] = (frame["a"] + 20 * (frame["b"].abs() > 1.7)).round(1)
    rule = ["experiment=tails", "model.boundaries.quantiles=[0.9]", "model.boundaries.classifier.rounds=12"]
    train(frame[:800], "linear", *rule, "features=raw", target="y")
    return frame[800:]


def many_categories() -> pd.DataFrame:
    """Encodings, and a long-tailed column that the linear model takes in its own units."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": rng.integers(40, size=700), "size": rng.lognormal(0, 1.5, 700).round(2)})
    frame["y"] = (frame["size"] + rng.normal(size=40)[frame["shop"]] + rng.normal(size=700)).round(1)
    train(frame[:600], "lightgbm,linear", target="y", categorical="shop")
    return frame[600:]


def text_and_trend() -> pd.DataFrame:
    """Free text, embedded categories, and a long-tailed target with a trend and a weekly cycle."""
    rng, date = np.random.default_rng(0), pd.date_range("2024-01-01", periods=210).repeat(3)
    words = rng.choice(["big", "small", "old", "new", "red", "plain"], (len(date), 4))
    frame = pd.DataFrame(
        {"date": date, "title": map(" ".join, words), "shop": rng.integers(70, size=len(date))}
    )
    level = frame.index / 300 + (date.weekday > 4) + 0.5 * (words == "big").sum(axis=1)
    frame["y"] = np.exp(level + rng.normal(0, 0.1, len(date))).to_numpy().round(2)
    roles = {"target": "y", "time": "date", "horizon": 0, "categorical": "shop"}
    train(frame[:600], "lightgbm,deep,kernel", "features.text.max_ngrams=60", **roles)
    return frame[600:]


def scikit_learn() -> pd.DataFrame:
    model = "+model.bayes._target_=sklearn.naive_bayes.GaussianNB"
    step = "+features.pca={_target_:sklearn.decomposition.PCA,n_components:2}"
    train(shop()[:300], "linear", model, step, "decision=threshold", target="y", id="key")
    return shop()[300:]


def adapted() -> pd.DataFrame:
    """A plain torch module, an estimator on plain inputs, and a transformer that replaces its columns."""
    sys.path.append(str(FIXTURES))
    words = [
        "+model.line={_target_:saved_parts.Line,epochs:3}",
        "+model.bayes={_target_:sklearn.naive_bayes.GaussianNB,inputs:plain}",
        "+features.pca={_target_:sklearn.decomposition.PCA,n_components:2,replace:true}",
    ]
    train(shop()[:150], "linear", *words, target="y", id="key")
    return shop()[300:]


def blend() -> pd.DataFrame:
    """Of a refit and an average of fold models, which share a model's name."""
    parts = [
        train(shop()[:300], models, *words, "splitter=stratified", target="y", id="key")
        for models, *words in [
            ("lightgbm", "refit=true", "hydra.run.dir=outputs/a"),
            ("lightgbm,linear", "features=ranks", "hydra.run.dir=outputs/b"),
        ]
    ]
    outfold.blend(parts, [*HERE, "blender=mean", "blender.weights=search"])
    return shop()[300:]


def stacked() -> pd.DataFrame:
    """A stack that is switched on, with intervals and repeated folds."""
    levels = simulate_extremes(700)
    words = ["blender=stack", "metric=mape", "interval=0.8", "splitter.repeats=2", "features=raw"]
    train(levels[:680], "linear,catboost", *words, target="level")
    return levels[680:]


def quantile() -> pd.DataFrame:
    levels = simulate_extremes(320)
    train(levels[:300], "linear,lightgbm", "metric=pinball@0.9", "features=raw", target="level")
    return levels[300:]


def grades(metric: str) -> pd.DataFrame:
    frame = shop().assign(y=lambda each: np.digitize(each["x1"], [0, 1]))
    train(frame[:300], "linear", f"metric={metric}", "features=raw", target="y", id="key", task="multiclass")
    return frame[300:]


def balanced_accuracy() -> pd.DataFrame:
    return grades("balanced_accuracy")


def macro_f1() -> pd.DataFrame:
    return grades("macro_f1")


def kappa() -> pd.DataFrame:
    return grades("quadratic_kappa")


def seed_search() -> pd.DataFrame:
    search = ["screen=50", "keep=0.1", "trials=2", "average=2", "splitter=stratified"]
    train(shop()[:300], "linear", *search, job=outfold.seed_search, target="y", id="key")
    return shop()[300:]


def users_parts() -> pd.DataFrame:
    """Classes of a user's that hold or subclass built-in parts."""
    sys.path.append(str(FIXTURES))
    words = [
        "model.mlp._target_=saved_parts.OwnMLP",
        "model.transformer._target_=saved_parts.OwnNetwork",
        "+model.near._target_=saved_parts.Nearest",
        "+model.held={_target_:saved_parts.Holder,inner:${model.lightgbm}}",
        "+features.seen._target_=saved_parts.Remembering",
    ]
    train(shop()[:150], "lightgbm,mlp,transformer", *words, target="y", id="key")
    return shop()[300:]


# Each writes `run` into the working folder, and returns labelled rows that the run has not seen.
CASES = [
    binary,
    multiclass,
    regression,
    forecast,
    one_series,
    refit,
    selection,
    weak_signal,
    tails,
    many_categories,
    text_and_trend,
    scikit_learn,
    adapted,
    blend,
    stacked,
    quantile,
    balanced_accuracy,
    macro_f1,
    kappa,
    seed_search,
    users_parts,
]


def main() -> None:
    for case in CASES:
        if (archive := FIXTURES / f"format_{FORMAT}" / f"{case.__name__}.zip").exists():
            continue
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            case().to_parquet("input.parquet", index=False)
            run = outfold.load("run", TRUST_ALL)
            run.predict("input.parquet").to_parquet("expected.parquet")
            shutil.rmtree("outputs")
            Path("run/report.html").unlink()  # the largest file, and nothing reads it
            shutil.make_archive(str(archive.with_suffix("")), "zip")
        print(f"{archive.name}: {archive.stat().st_size:,} bytes", flush=True)


if __name__ == "__main__":
    main()
