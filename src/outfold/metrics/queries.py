"""Ranks rows within their queries, for the metrics that are a mean over queries."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Ranking:
    """Arrays have an entry for each row, in the rows' own order."""

    query: np.ndarray  # counted from 0, with none skipped
    order: np.ndarray  # the rows, query by query, best first
    place: np.ndarray  # in the query; 0 is the best

    @classmethod
    def of(cls, query: np.ndarray | None, score: np.ndarray) -> Self:
        """Ties fall in a fixed shuffled order: the file's own order could give the labels away."""
        query = np.zeros(len(score), np.int64) if query is None else np.unique(query, return_inverse=True)[1]
        order = np.lexsort((np.random.default_rng(0).random(len(score)), -score, query))
        sizes, place = np.bincount(query), np.empty(len(score), np.int64)
        place[order] = np.arange(len(score)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return cls(query, order, place)

    @property
    def size(self) -> np.ndarray:
        return np.bincount(self.query)[self.query]

    def reversed(self) -> Self:
        """The same queries, worst first."""
        place = self.size - 1 - self.place
        order = np.empty_like(self.order)
        order[np.arange(len(order)) + (place - self.place)[self.order]] = self.order
        return replace(self, order=order, place=place)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each row's query."""
        return np.bincount(self.query, values)[self.query]

    def running_total(self, values: np.ndarray) -> np.ndarray:
        """The sum over the row and those ranked above it."""
        running, result = np.cumsum(values[self.order], dtype=np.float64), np.empty(len(values))
        first = np.arange(len(values)) - self.place[self.order]
        result[self.order] = running - running[first] + values[self.order][first]
        return result


def share(part: np.ndarray, whole: np.ndarray, where_empty: float) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, where_empty), where=whole > 0)
