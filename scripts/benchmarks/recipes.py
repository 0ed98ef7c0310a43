"""What each step of a recipe is worth, on simulated tables whose truth is known."""

import json
import sys

import numpy as np
import pandas as pd
from scipy import stats

import outfold
from benchmarks.measure import Setup, show

BASE = ["experiment=market", "model=[lightgbm,mlp]", "seeds=[0]", "tracking=none"]
CHANGES = {
    "no blocks": ["features=[slices,terms]"],
    "no slices": ["features=[blocks,terms]"],
    "causal slices": ["features.slices.mode=causal"],
    "no terms": ["features=[blocks,slices]"],
    "no weights": ["weights=none"],
    "raw weights": ["weights=raw"],
    "two seeds": ["seeds=[0,1]"],
    "no group dropout": ["model.mlp.group_dropout=0"],
    "contrastive loss": ["model.mlp.contrastive=0.01"],
    "stop on MCC": ["model.lightgbm.stop_on=mcc", "model.mlp.stop_on=mcc"],
    "Pearson objective": ["model.lightgbm.objective=pearson"],
    "pairwise objective": ["model.lightgbm.objective=pairwise"],
    "scale_pos_weight": ["model.lightgbm.scale_pos_weight=9"],
    "LightGBM alone": ["model=lightgbm"],
    "MLP alone": ["model=mlp"],
    "add XGBoost": ["model=[lightgbm,mlp,xgboost]"],
    "add the Transformer": ["model=[lightgbm,mlp,transformer]"],
    "add the autoencoder": ["model=[lightgbm,mlp,autoencoder]"],
    "rank blend, 0.7 and 0.3": ["blender=rank", "blender.weights=[0.7,0.3]"],
    "exact threshold": ["decision=threshold"],
    "refit": ["refit=true"],
}


def _with_interval(values) -> str:
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):+.3f} ± {half:.3f}"


def ablation(setup: Setup, seeds: tuple[int, ...] = (11, 12, 13, 14), rows: int = 50_000) -> None:
    """The change in expected MCC on later rows, as a share of the limit, with a 95% interval over tables."""
    sys.path.append(str(setup.bench))
    from score import expected_mcc

    shares = []
    for folder in (setup.market(rows, seed) for seed in seeds):
        roles, later = (
            json.loads((folder / "roles.json").read_text()),
            pd.read_parquet(folder / "test.parquet"),
        )
        true = pd.read_parquet(folder / "truth.parquet")["probability"].to_numpy()
        limit = max(expected_mcc(true, true > cut) for cut in np.quantile(true, np.arange(0.5, 1, 0.01)))
        share = {}
        for name, change in {"recipe": [], **CHANGES}.items():
            run = outfold.train(folder / "train.parquet", ["dataset=file", *BASE, *change], **roles)
            share[name] = expected_mcc(true, run.predict(later)["prediction"].to_numpy() == 1) / limit
        show(table=folder.name, **share)
        shares.append(share)
    found = pd.DataFrame(shares)
    show(recipe=_with_interval(found["recipe"]))
    for name in CHANGES:
        show(change=name, gain=_with_interval(found[name] - found["recipe"]))


def tails(setup: Setup, tables: int = 6) -> None:
    """The override's out-of-fold gain, with a 95% interval over tables."""
    cases = [("squared", "mse"), ("absolute", "mse"), ("squared", "mae")]
    for revealed in (1.0, 0.8, 0.0):
        for loss, metric in cases:
            words = [
                "experiment=tails",
                "model=lightgbm",
                "tracking=none",
                f"task.loss={loss}",
                f"metric={metric}",
            ]
            runs = pd.DataFrame(
                outfold.train(overrides=words, revealed=revealed, seed=seed).metrics for seed in range(tables)
            )
            alone, gain = runs[f"{metric}_without_override"].mean(), _with_interval(runs["override_gain"])
            show(
                revealed=revealed,
                loss=loss,
                metric=metric,
                alone=alone,
                gain=gain,
                on=int((runs["overrides"] > 0).sum()),
            )
