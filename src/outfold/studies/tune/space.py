"""The settings that a search may change, and the values that each may take."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from outfold.config.objects import call
from outfold.errors import UserError, nearest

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


# The other keys change the rows, the folds or the yardstick, so their trials could not be compared.
_SEARCHABLE = ("model", "features", "weights", "blender", "decision")


def space_of(config: Mapping[str, Any], models: Collection[str], fixed: Collection[str]) -> Space:
    """Without the entries for models and feature steps that are not in the run, and for `fixed` keys."""
    present = {"model": models, "features": config["features"]}
    space: Space = {}
    for key, values in _entries(config.get("space") or {}, ""):
        group, name, *rest = [*key.split("."), ""]
        if group not in _SEARCHABLE:
            raise UserError(f"space.{key}: '{group}' cannot be searched. {nearest(group, _SEARCHABLE)}")
        if not (rest[:-1] if group in present else name):
            raise UserError(f"space.{key} names no setting. Write it like space.model.lightgbm.num_leaves.")
        if key not in fixed and name in present.get(group, [name]):
            space[key] = Choices(values) if isinstance(values, list) else call(Range, values, f"space.{key}")
            space[key].check(f"space.{key}")
    if not space:
        raise UserError(
            f"The space has nothing to search for {', '.join(models)}. Add a range, as in "
            f"'+space.model.{next(iter(models))}.SETTING={{low:1,high:9}}', or a file to conf/space."
        )
    return space


def _entries(node: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        if isinstance(value, list) or (isinstance(value, dict) and {"low", "high"} & value.keys()):
            yield f"{prefix}{name}", value
        elif isinstance(value, dict):
            yield from _entries(value, f"{prefix}{name}.")
        elif value is not None:
            raise UserError(
                f"space.{prefix}{name} is '{value}'. Give a range such as {{low:1,high:9}}, a list of "
                "choices, or null."
            )
