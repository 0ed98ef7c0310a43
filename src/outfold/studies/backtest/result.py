"""What a backtest gives."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from outfold.metrics.portfolio import Strategy
from outfold.studies.backtest.breakdown import Breakdown


@dataclass(frozen=True)
class Backtest:
    """As `outfold.backtest` gives it.

    Attributes
    ----------
    folder : where its files lie
    metrics : the content of metrics.json
    returns : the content of returns.parquet: the time at which each return ends, `gross`, `cost` and `net`
    strategy : the settings, with every `auto` resolved
    neutralized : the columns that the scores were neutralised against
    series : how many had a score
    breakdown : by year, by quantile, by time and by lag
    """

    folder: Path
    metrics: dict[str, float]
    returns: pd.DataFrame
    strategy: Strategy
    neutralized: tuple[str, ...]
    series: int
    breakdown: Breakdown

    def __repr__(self) -> str:
        return f"Backtest('{self.folder}', net_sharpe={self.metrics['net_sharpe']:.2f})"

    @property
    def follows_market(self) -> bool:
        """Whether the strategy can gain just because prices rise."""
        return self.series == 1 or self.strategy.portfolio == "long_only"

    @property
    def times(self) -> pd.Series:
        return self.returns.iloc[:, 0]
