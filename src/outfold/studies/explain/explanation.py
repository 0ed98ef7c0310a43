"""Shapley values of some rows, and the summary of them by column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from outfold import notebook
from outfold.studies.explain.subject import Subject
from outfold.studies.explain.uses import blocks_of, dominance, exposure, overfitting, usefulness

_FRAMES = ("rows", "values", "errors", "made")


@dataclass(frozen=True)
class Shapley:
    """Each frame is indexed by position in the file."""

    rows: pd.DataFrame  # base, output and, out of fold, fold
    values: pd.DataFrame
    errors: pd.DataFrame
    made: pd.DataFrame  # the values of features that are not columns of the file
    blocks: dict[str, str]

    def take(self, rows: slice) -> Self:
        return replace(self, **{name: getattr(self, name).iloc[rows] for name in _FRAMES})


def joined(parts: Sequence[Shapley]) -> Shapley:
    """A column that one fold dropped contributes nothing to that fold's rows."""
    rows, values, errors, made = (
        pd.concat([getattr(part, name) for part in parts]).sort_index(kind="stable") for name in _FRAMES
    )
    return Shapley(rows, values.fillna(0), errors.fillna(0), made, parts[-1].blocks)


@dataclass(frozen=True)
class Explanation:
    subject: Subject
    exact: bool
    frame: pd.DataFrame  # the file
    candidates: int  # how many rows the sample was drawn from
    shapley: Shapley
    training: Shapley | None = None  # rows that each fold's models learned from
    target: pd.Series | None = None
    weight: pd.Series | None = None  # of each row in the portfolio

    def __repr__(self) -> str:
        rows, columns = self.shapley.values.shape
        return f"Explanation('{self.subject.name}', {rows} rows, {columns} columns)"

    def _repr_html_(self) -> str:
        top = self.summary.head(15)
        rows = zip(top.index, top["importance"], top["share"].map("{:.1%}".format), strict=True)
        title = f"{self.subject.name}: the top {len(top)} columns, on {len(self.shapley.rows):,} rows"
        shown = notebook.table(["column", "mean |contribution|", "share"], rows)
        return notebook.card(title, shown, notes=self.flags)

    @property
    def values(self) -> pd.DataFrame:
        """`base` and the columns after `output` add up to `output`."""
        return self._labelled(self.shapley.values)

    @property
    def errors(self) -> pd.DataFrame:
        """The standard error of each of `values`."""
        return self._labelled(self.shapley.errors)

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """What each explained column held in each explained row."""
        index, columns = self.shapley.values.index, self.shapley.values.columns
        return pd.concat([self.frame.loc[index], self.shapley.made], axis=1).reindex(columns=columns)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each column, the most important first."""
        shapley, size = self.shapley, self.shapley.values.abs()
        summary = pd.DataFrame({"importance": size.mean(), "importance_error": size.sem()})
        summary["share"] = summary["importance"] / (summary["importance"].sum() or 1)
        summary = summary.sort_values("importance", ascending=False, kind="stable")
        summary["block"] = blocks_of(self.inputs[summary.index], shapley.blocks)
        summary = summary.join(exposure(shapley.values, self.portfolio))
        if self.training is not None and self.target is not None:
            for name, part in (("training", self.training), ("validation", shapley)):
                values = part.values.reindex(columns=summary.index, fill_value=0)
                summary[f"importance_{name}"] = values.abs().mean()
                target = self.target.loc[values.index].to_numpy()
                found = usefulness(values, part.rows["output"].to_numpy(), target)
                summary[[f"use_{name}", f"use_{name}_error"]] = found
        return summary.rename_axis("column")

    @cached_property
    def portfolio(self) -> np.ndarray:
        """Each explained row's weight, as a share of their sum without signs."""
        index = self.shapley.values.index
        weight = (
            np.ones(len(index)) if self.weight is None else self.weight.loc[index].fillna(0).to_numpy(float)
        )
        return weight / (np.abs(weight).sum() or 1)

    @property
    def by_block(self) -> pd.DataFrame:
        """(rows, blocks)"""
        return self.shapley.values.T.groupby(self.summary["block"]).sum().T

    @property
    def flags(self) -> list[str]:
        return [
            *dominance(self.summary, self.subject.inputs),
            *([] if self.training is None else overfitting(self.summary)),
        ]

    def _labelled(self, by_column: pd.DataFrame) -> pd.DataFrame:
        rows, id_names = self.shapley.rows, self.subject.ensembles[0].schema.roles.ids
        ours = rows.assign(row=rows.index).filter(["row", "fold", "base", "output"])
        ids = self.frame.loc[rows.index, [name for name in id_names if name in self.frame]]
        # As in oof.parquet, a column of the user's that is called like one of ours gets a suffix.
        ids, by_column = (
            each.rename(columns={name: f"{name} (input)" for name in ours}) for each in (ids, by_column)
        )
        return pd.concat([ours.iloc[:, :-2], ids, ours.iloc[:, -2:], by_column], axis=1).reset_index(
            drop=True
        )
