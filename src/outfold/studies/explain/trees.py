"""Exact TreeSHAP, which the boosting libraries compute themselves."""

import numpy as np

from outfold.data.table import Features
from outfold.forecast.arrays import SeriesArrays
from outfold.forecast.models.long_format import LongFormat, shared_by_steps, stack
from outfold.models.catboost import CatBoost
from outfold.models.lightgbm import LightGBM
from outfold.models.model import Model
from outfold.models.reshaped import Reshaped
from outfold.models.xgboost import XGBoost, matrix_options

# The (rows, features) contributions, and each row's base value and output, all before any squashing.
Parts = tuple[np.ndarray, np.ndarray, np.ndarray]

_NOT_PLAIN_TREES = {"linear_tree", "linear_trees", "booster"}


def has_tree_values(model: Model) -> bool:
    inner = model.model if isinstance(model, LongFormat | Reshaped) else model
    return isinstance(inner, LightGBM | XGBoost | CatBoost) and _NOT_PLAIN_TREES.isdisjoint(inner.extra)


def tree_values(model: Model, features: Features, output: int) -> Parts:
    if isinstance(model, LongFormat):
        return _of_forecast(model, features, output)
    if isinstance(model, Reshaped):
        return _in_target_units(model, features)
    assert isinstance(model, LightGBM | XGBoost | CatBoost)
    link, shape = model.link_, (len(features), len(model.link_.offset), -1)
    parts = link.scale * _contributions(model, features).reshape(shape)[:, output].astype(np.float64)
    margin = link.scale * model.margin(features.values).reshape(shape)[:, output, 0].astype(np.float64)
    return parts[:, :-1], link.offset[output] + parts[:, -1], link.offset[output] + margin


def _contributions(model: LightGBM | XGBoost | CatBoost, features: Features) -> np.ndarray:
    if isinstance(model, CatBoost):
        return model.contributions(features.values)
    if isinstance(model, LightGBM):
        import lightgbm

        booster = lightgbm.Booster(model_str=model.booster_.decode())
        return np.asarray(booster.predict(features.values, pred_contrib=True))
    import xgboost

    rows = xgboost.DMatrix(features.values, **matrix_options(features, threads=0))
    return xgboost.Booster({"device": "cpu"}, model_file=bytearray(model.booster_)).predict(
        rows, pred_contribs=True
    )


def _in_target_units(model: Reshaped, features: Features) -> Parts:
    """The time gets the trend. Each row's values are then stretched, to add up in the target's units."""
    shape = model.shape
    values, base, _ = tree_values(model.model, shape.visible(features), 0)
    if (trend := shape.trend) is not None:
        middle = trend.slope * (trend.first - trend.last) / 2
        values[:, features.names.index(trend.column)] += trend(features)[:, 0] - middle
        base = base + middle
    moved, base = values.sum(axis=1), shape.power.mean(base, shape.smearing)
    output = model.predict(features)[:, 0].astype(np.float64)
    stretch = np.divide(output - base, moved, out=np.ones_like(moved), where=moved != 0)
    return values * stretch[:, None], base, output


def _of_forecast(model: LongFormat, features: Features, output: int) -> Parts:
    """Each target has a booster of its own, which sees the columns of one step."""
    arrays = SeriesArrays(features)
    target, step = divmod(output, arrays.steps)
    rows, steps = np.arange(len(features)), np.full(len(features), step)
    own, base, margin = tree_values(model.models_[target], stacked := stack(features, rows, steps), 0)
    line = model.linear_parts(target, stacked)
    stacked_from = [*shared_by_steps(features), *arrays.positions("ahead")[step]]
    values = np.zeros(features.values.shape)
    values[:, stacked_from] = own + line
    return values, base, margin + line.sum(axis=1)
