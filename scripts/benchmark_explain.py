"""Times outfold's Shapley values beside the shap package's, in CPU seconds on one thread.

python scripts/benchmark_explain.py
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from typing import TypeVar

import numpy as np
import pandas as pd
import shap
import xgboost
from threadpoolctl import threadpool_limits

import outfold
from outfold.commands.console import print_table
from outfold.data.schema import Repairs
from outfold.data.table import Features
from outfold.models.boosted import Boosted
from outfold.studies.explain.permutation import permutation_values
from outfold.studies.explain.trees import tree_values

T = TypeVar("T")

COLUMNS, BACKGROUND_ROWS, SAMPLED_ROWS, TREE_ROWS = 20, 32, 20, 1000


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def fitted_boosters() -> tuple[dict[str, Boosted], Features]:
    """The target has interactions of three columns, for which no single order is exact."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, COLUMNS))
    y = x[:, 0] + np.prod(x[:, 1:4] > 0, axis=1) * 3 + x[:, 4:8].max(axis=1) + rng.normal(0, 0.5, len(x))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    settings = ["model=[lightgbm,xgboost]", "model.lightgbm.rounds=100", "model.xgboost.rounds=100"]
    plumbing = ["features=raw", "splitter.folds=2", "tracking=none", "engine.cores=1"]
    predictor = outfold.train(frame, [*settings, *plumbing], target="y").predictor
    member = predictor.ensembles[0].members[0]
    features = member.pipeline.transform(predictor.schema.encode(frame, Repairs.none()))
    return {name: seeds[0] for name, seeds in member.models.items()}, features


def compare_trees(name: str, model: Boosted, features: Features) -> list[object]:
    def with_shap() -> np.ndarray:
        rows = xgboost.DMatrix(features.values) if name == "xgboost" else features.values
        return model.link_.scale * shap.TreeExplainer(model._booster).shap_values(rows)

    turns = [(timed(lambda: tree_values(model, features, 0)[0]), timed(with_shap)) for _ in range(3)]
    (ours, our_time), (theirs, their_time) = (
        min(each, key=lambda one: one[1]) for each in zip(*turns, strict=True)
    )
    return [name, our_time, their_time, f"{their_time / our_time:.2f}", float(np.abs(ours - theirs).max())]


def compare_sampling(model: Boosted, features: Features) -> list[list[object]]:
    """Both get the same black box and background. The truth is exact interventional TreeSHAP."""
    rows, background = features.values[:SAMPLED_ROWS], features.values[-BACKGROUND_ROWS:]
    truth = shap.TreeExplainer(model._booster, background).shap_values(rows)

    def error(values: np.ndarray) -> float:
        return float(np.sqrt(np.mean((values - truth) ** 2)))

    def with_outfold() -> np.ndarray:
        rng, each_alone = np.random.default_rng(0), np.arange(COLUMNS)
        return permutation_values(lambda mixed, _: model.margin(mixed), rows, background, each_alone, 1, rng)

    ours, our_time = timed(with_outfold)
    results: list[list[object]] = [["outfold", 1, our_time, error(ours.mean(axis=1)), "1.0"]]
    explainer = shap.PermutationExplainer(model.margin, background, seed=0)
    explainer(rows[:1], max_evals=2 * COLUMNS + 1, silent=True)  # compiles it
    for orders in (1, 2, 4, 8):
        calls = orders * (2 * COLUMNS + 1)
        theirs, seconds = timed(lambda calls=calls: explainer(rows, max_evals=calls, silent=True).values)
        results.append(["shap", orders, seconds, error(theirs), f"{seconds / our_time:.1f}"])
    return results


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        models, features = fitted_boosters()
        trees = [
            compare_trees(name, model, features.take(slice(TREE_ROWS))) for name, model in models.items()
        ]
        print_table(["TreeSHAP", "outfold s", "shap s", "shap / outfold", "largest difference"], trees)
        print()
        sampling = compare_sampling(models["lightgbm"], features)
        print_table(["Monte Carlo", "orders", "seconds", "RMS error", "time / outfold's"], sampling)


if __name__ == "__main__":
    main()
