"""Finds the few simple terms that explain a target better than the best of as many random ones would."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from outfold.data.table import Targets

SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "level": lambda z: z,
    "size": np.abs,
    "high": lambda z: np.maximum(z - np.float32(0.5), 0),
    "low": lambda z: np.maximum(-z - np.float32(0.5), 0),
}
WEAK = 0.035  # a signal is weak if terms explain less than this share of the variance
_SHORTLIST = 40  # of each kind of term
_MOST_FACTORS = 400  # columns whose products are tried
_MOST_TERMS = 24
_SLACK = 3.0  # lets in terms a little below the bar; models can ignore a false one, but not find a lost one


class Term(NamedTuple):
    shape: str  # a key of SHAPES, or "product"
    column: int
    other: int = -1


@dataclass(frozen=True)
class Selection:
    terms: list[Term]
    explained: float  # the share of the variance that the terms explain, less what chance would
    chi_squared: np.ndarray  # (columns, responses): each column's own χ²
    left_over: float  # the columns' mean χ² against what the terms leave; about 1 if nothing is left


def responses(targets: Targets) -> np.ndarray:
    """(rows, responses): every class that occurs, or else the output that varies most, with blanks at its
    mean and the wildest numbers pulled in."""
    variances = np.nan_to_num(np.nanvar(targets.y, axis=0))
    if targets.has_classes:
        return targets.y[:, variances > 0] if variances.any() else targets.y[:, :1]
    y = targets.y[:, [variances.argmax()]]
    y = np.nan_to_num(y, nan=np.nanmean(y))
    low, high = np.quantile(y, [0.005, 0.995]).astype(np.float32)
    return y.clip(low, high) if high > low else y


def term_values(z: np.ndarray, terms: list[Term]) -> np.ndarray:
    """(terms, rows), from RankGauss columns."""
    values = np.empty((len(terms), len(z)), np.float32)
    for row, (shape, column, other) in zip(values, terms, strict=True):
        row[:] = z[:, column] * z[:, other] if shape == "product" else SHAPES[shape](z[:, column])
    return values


def select_terms(z: np.ndarray, response: np.ndarray) -> Selection:
    """Forward selection among the columns, their shapes and their products, for (rows, responses).

    A term counts for the response that it explains best. The largest of n chance χ² values is about
    2 ln n, so that is the bar for a kind with n candidates.
    """
    z, width, count = np.asfortranarray(z), z.shape[1], response.shape[1]
    spread = response.std(axis=0, dtype=np.float64)
    y = ((response - response.mean(axis=0)) / np.where(spread > 0, spread, 1)).astype(np.float32)
    own = {shape: _chi_squared(function(z), y) for shape, function in SHAPES.items()}
    chi_squared = np.maximum(own["level"], own["size"])
    terms = [Term(shape, at) for shape, values in own.items() for at in _best(values.max(axis=1))]
    linear = term_values(z, [term for term in terms if term.shape == "level"])
    terms += _likely_products(z, _residual(linear, y), np.argsort(-chi_squared.max(axis=1))[:_MOST_FACTORS])
    rivals = {"level": width, "product": width**2 / 2}
    bars = np.array(
        [max(2 * np.log(count * rivals.get(term.shape, 3 * width)) - _SLACK, 2) for term in terms]
    )

    values = term_values(z, terms)
    chosen = _forward(values, y, bars)
    residual = _residual(values[chosen], y)
    # By chance, a term gains its bar on the response that chose it, and 1 on each of the others.
    chance = (bars[chosen] + count - 1).sum() / count / len(y)
    explained = 1 - np.average(residual.var(axis=0), weights=spread**2) - chance if y.any() else 0
    left_over = _chi_squared(z, residual).mean(axis=0).max()
    return Selection([terms[at] for at in chosen], max(float(explained), 0), chi_squared, float(left_over))


def _chi_squared(columns: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(columns, responses), for responses of mean 0 and variance about 1."""
    squares = np.einsum("ij,ij->j", columns, columns) - columns.sum(axis=0) ** 2 / len(y)
    return (columns.T @ y) ** 2 / (np.maximum(squares, 0) + 1)[:, None]


def _best(chi_squared: np.ndarray, count: int = _SHORTLIST) -> list[int]:
    return np.argsort(-chi_squared, kind="stable")[:count].tolist()


def _likely_products(z: np.ndarray, residual: np.ndarray, factors: np.ndarray) -> list[Term]:
    """Every pair is scored at once, by a matrix product for each response and one more."""
    z = z if len(factors) == z.shape[1] else z[:, np.sort(factors)]
    reach = reduce(np.maximum, ((z.T @ (z * each[:, None])) ** 2 for each in residual.T))
    squared = z[:: len(z) // 20_000 + 1] ** 2
    chi_squared = np.triu(reach / (squared.T @ squared + 1), 1).ravel()
    pairs = (divmod(flat, len(factors)) for flat in _best(chi_squared, 2 * _SHORTLIST) if chi_squared[flat])
    return [Term("product", *np.sort(factors)[list(pair)].tolist()) for pair in pairs]


def _residual(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=1, keepdims=True)
    gram = (centred @ centred.T).astype(np.float64) + np.eye(len(values))
    return y - centred.T @ np.linalg.solve(gram, centred @ y).astype(np.float32)


def _forward(values: np.ndarray, y: np.ndarray, bars: np.ndarray) -> list[int]:
    centred = values - values.mean(axis=1, keepdims=True)
    gram, reach = (centred @ centred.T).astype(np.float64), (centred @ y).astype(np.float64)
    floor, chosen = 0.02 * gram.diagonal() + 1, list[int]()  # so that a near copy of a chosen term cannot win
    while len(chosen) < _MOST_TERMS:
        excess = (reach**2).max(axis=1) / (gram.diagonal() + floor) - bars
        if excess[best := int(excess.argmax())] < 0:
            break
        chosen.append(best)
        along = gram[:, best] / gram[best, best]  # sweeps the chosen term out of the others
        reach, gram = reach - np.outer(along, reach[best]), gram - np.outer(along, gram[best])
    return chosen
