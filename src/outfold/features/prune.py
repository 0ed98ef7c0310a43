"""Keeps the features that a small booster leans on."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import AS_READ, Features, Table, Targets
from outfold.errors import UserError
from outfold.features.pipeline import Step
from outfold.numerics.categories import category_limits, category_positions

_EXPLAINED_ROWS, _FEWEST_ROUNDS = 2000, 20


@dataclass
class Prune(Step):
    """Keeps the fewest features that carry `share` of the mean |SHAP|. It reads training labels only."""

    sample_rows = 50_000

    share: float
    rounds: int
    kept_: np.ndarray = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        if not 0 < self.share <= 1:
            raise UserError(f"features.prune.share is {self.share}. Give a share above 0 and up to 1.")
        if self.rounds < 1:
            raise UserError(f"features.prune.rounds is {self.rounds}. Give 1 or more.")
        return bool(table.features.columns)

    def fit(self, table: Table, targets: Targets) -> None:
        outputs = range(targets.y.shape[1])
        importance = np.sum([self._shares(table.features, targets, output) for output in outputs], axis=0)
        order = np.argsort(-importance, kind="stable")
        carried = np.cumsum(importance[order])
        # A booster that found no split has no opinion, so nothing is dropped.
        needed = np.searchsorted(carried, self.share * carried[-1]) + 1 if carried[-1] else len(order)
        self.kept_ = np.sort(order[:needed])
        if targets.task == "forecast":  # forecasters read windows, histories and steps as whole arrays
            whole = [
                bool(each.sequence) or each.kind not in (*AS_READ, each.block)
                for each in table.features.columns
            ]
            self.kept_ = np.union1d(self.kept_, np.flatnonzero(whole))

    def transform(self, table: Table) -> Features:
        return table.features.select(self.kept_)

    def _shares(self, features: Features, targets: Targets, output: int) -> np.ndarray:
        import lightgbm

        known = ~np.isnan(targets.y[:, output])
        if not known.any():
            return np.zeros(len(features.columns))
        values, weight = features.values[known], np.broadcast_to(targets.weight, targets.y.shape)
        categories = category_positions(features)
        rows = lightgbm.Dataset(
            values, targets.y[known, output], weight=weight[known, output], categorical_feature=categories
        )
        parameters = {
            "objective": "binary" if targets.has_classes else "l2",
            "learning_rate": 0.05,
            "num_leaves": 8,
            "min_data_in_leaf": int(np.clip(len(values) // 20, 2, 50)),
            "feature_fraction": 0.5,
            "max_bin": 63,
            "num_threads": 1,  # folds already run side by side
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        } | category_limits(Features(values, features.columns), targets.y[known, output, None])
        rounds = max(self.rounds // targets.y.shape[1], min(self.rounds, _FEWEST_ROUNDS))
        sample = values[:: -(-len(values) // _EXPLAINED_ROWS)]
        parts = lightgbm.train(parameters, rows, rounds).predict(sample, pred_contrib=True, num_threads=1)
        importance = np.abs(np.asarray(parts)[:, :-1]).mean(axis=0)
        return importance / (importance.sum() or 1)
