"""What the columns of a table are for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from outfold.data.files import find_column
from outfold.errors import UserError, nearest

if TYPE_CHECKING:
    from outfold.labels.label import Label

ONE_COLUMN = ("group", "time", "slice", "weight", "id", "fold", "series", "product", "expiry")
MANY_COLUMNS = ("target", "ignore")


@dataclass(frozen=True)
class Roles:
    """Each field is a key of the `dataset` config, where it is explained."""

    # The roles that say what a feature means, by how many columns they take. Those stay features.
    ONE_FEATURE: ClassVar[tuple[str, ...]] = ("price",)
    MANY_FEATURES: ClassVar[tuple[str, ...]] = ("known",)

    target: tuple[str, ...]
    group: str | None = None
    time: str | None = None
    horizon: int | str | None = None  # a count of times, a duration, or the column of each label's end
    slice: str | None = None
    weight: str | None = None
    id: str | tuple[str, ...] | None = None
    fold: str | None = None
    series: str | None = None
    product: str | None = None
    expiry: str | None = None
    ignore: tuple[str, ...] = ()
    price: str | None = None
    known: tuple[str, ...] = ()
    label_end: str | None = None  # `horizon`, where it has proved to name a column
    label: "Label | None" = None  # what makes the target, where the file has none. `horizon` is its reach

    @property
    def columns(self) -> tuple[str, ...]:
        """The file's columns that have a job other than being a feature."""
        named = (name for role in (*ONE_COLUMN, "label_end") for name in _listed(getattr(self, role)))
        target = () if self.label else self.target
        return tuple(dict.fromkeys([*target, *named]))

    @property
    def ids(self) -> tuple[str, ...]:
        """The columns of `id`, which may be none, one or several."""
        return _listed(self.id)

    @property
    def label_sources(self) -> tuple[str, ...]:
        """The columns that a file needs for its rows to have a target."""
        return tuple(filter(None, (self.time, self.series, self.price))) if self.label else self.target

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that say which row an output is for."""
        return tuple(dict.fromkeys(filter(None, (*self.ids, self.time, self.series))))

    def matched_to(self, columns: Sequence[str]) -> Self:
        """These roles, spelt as the table spells them."""

        def match(role: str, name: str | tuple[str, ...]) -> Any:
            if not isinstance(name, str):
                return tuple(match(role, each) for each in name)
            if (found := find_column(name, columns)) is None:
                raise UserError(f"dataset.{role}: the table has no column '{name}'. {nearest(name, columns)}")
            return found

        single, several = (*ONE_COLUMN, *self.ONE_FEATURE), (*MANY_COLUMNS, *self.MANY_FEATURES)
        changes: dict = {role: match(role, name) for role in single if (name := getattr(self, role))}
        listed = [role for role in several if not (role == "target" and self.label)]
        changes |= {role: match(role, getattr(self, role)) for role in listed}
        if self.label and self.label.name in set(columns) - set(changes["ignore"]):
            raise UserError(
                f"The table has a column '{self.label.name}', which is the name of the label that is to be "
                "made. Add it to dataset.ignore, or make it dataset.target with label=none."
            )
        for role in ONE_COLUMN:
            for name in set(_listed(changes.get(role))).intersection(changes.get("target", ())):
                raise UserError(
                    f"'{name}' is both dataset.target and dataset.{role}, which would leak it. "
                    f"Give dataset.{role} another column."
                )
        if isinstance(self.horizon, str):
            changes["label_end"] = find_column(self.horizon, columns)
        return replace(self, **changes)


def _listed(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names or ()
