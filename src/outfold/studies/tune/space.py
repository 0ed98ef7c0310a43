"""The settings that a search may change, and the values that each may take."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from outfold.errors import UserError

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution


@dataclass(frozen=True)
class Range:
    """Whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False

    def check(self, key: str) -> None:
        if not self.low < self.high:
            raise UserError(f"{key} runs from {self.low} to {self.high}. Make low less than high.")
        if self.log and self.low <= 0:
            raise UserError(f"{key}.low is {self.low}. With log: true it must be above 0.")

    def distribution(self) -> "BaseDistribution":
        from optuna.distributions import FloatDistribution, IntDistribution

        if isinstance(self.low, int) and isinstance(self.high, int):
            return IntDistribution(self.low, self.high, log=self.log)
        return FloatDistribution(self.low, self.high, log=self.log)

    def setting(self, drawn: float) -> float:
        """Four digits are all that matter, and read better in an experiment file."""
        return drawn if isinstance(drawn, int) else min(max(float(f"{drawn:.4g}"), self.low), self.high)


@dataclass(frozen=True)
class Choices:
    """Optuna draws a position, so that a choice may be any value, such as a list."""

    values: list[Any]

    def check(self, key: str) -> None:
        if not self.values:
            raise UserError(f"{key} lists no choices. Give some, as in [1,2,3].")

    def distribution(self) -> "BaseDistribution":
        from optuna.distributions import CategoricalDistribution

        return CategoricalDistribution(range(len(self.values)))

    def setting(self, drawn: Any) -> Any:
        return self.values[drawn]


Space = dict[str, Range | Choices]  # by dotted key
