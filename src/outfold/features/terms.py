"""Helps models find a weak signal among many columns."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Column, Features, Table, Targets, row_chunks
from outfold.features.pipeline import Step
from outfold.numerics.rank_gauss import RankGauss
from outfold.numerics.term_selection import WEAK, Term, responses, select_terms, term_values

_MOST_CELLS = 70_000_000
_SIGNAL_LEFT = 2.0  # a mean χ² above this says that many columns each hold a little


@dataclass
class Terms(Step):
    """Where columns are many and the signal is weak, trees split on noise. This step adds the shapes and
    products of columns that stand out from chance, and keeps only the best `keep` numeric columns for
    each class beside them, unless the others still hold signal. On any other table it changes nothing."""

    sample_rows = 200_000

    min_columns: int
    keep: int | None
    kept_: np.ndarray | None = field(init=False, repr=False)
    factors_: np.ndarray = field(init=False, repr=False)
    rank_gauss_: RankGauss = field(init=False, repr=False)
    terms_: list[tuple[str, int, int]] = field(
        init=False, repr=False
    )  # their columns are positions in `factors_`
    added_: tuple[Column, ...] = field(init=False, repr=False)

    def fit(self, table: Table, targets: Targets) -> None:
        features, numeric, self.kept_ = table.features, table.features.numeric, None
        if len(numeric) < max(self.min_columns, 1):
            return
        step = -(-len(features) * len(numeric) // _MOST_CELLS)
        values = features.values[::step]
        values = values if len(numeric) == values.shape[1] else values.take(numeric, axis=1)
        rank_gauss = RankGauss.fit(values)
        found = select_terms(rank_gauss(values), responses(targets)[::step])
        if found.explained >= WEAK:
            return
        screen = self.keep is not None and found.left_over < _SIGNAL_LEFT
        best = np.argsort(-found.chi_squared, axis=0)[: self.keep if screen else None]
        needed = np.append(best, [term.column for term in found.terms if term.shape == "level"])
        dropped = np.setdiff1d(np.arange(len(numeric)), needed)
        self.kept_ = np.setdiff1d(np.arange(len(features.columns)), numeric[dropped])

        terms = [term for term in found.terms if term.shape != "level"]
        used = sorted({at for term in terms for at in term[1:] if at >= 0})
        self.factors_, self.rank_gauss_ = numeric[used], rank_gauss.select(used)
        self.terms_ = [(shape, used.index(at), used.index(max(other, at))) for shape, at, other in terms]
        self.added_ = tuple(_column(term, [features.columns[at] for at in numeric]) for term in terms)

    def transform(self, table: Table) -> Features:
        if self.kept_ is None:
            return table.features
        features, room = table.features.select(self.kept_).widened(self.added_)
        terms = [Term(*term) for term in self.terms_]
        for rows in row_chunks(len(features), len(self.factors_)) if terms else []:
            z = self.rank_gauss_(table.features.values[rows].take(self.factors_, axis=1))
            room[rows] = term_values(z, terms).T
        return features


def _column(term: Term, columns: list[Column]) -> Column:
    first = columns[term.column]
    ending = f"× {columns[term.other].name}" if term.shape == "product" else term.shape
    return Column(f"{first.name} {ending}", first.block, "term")
