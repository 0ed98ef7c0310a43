"""Which columns of a table of contracts hold prices, rules and customer groups."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from outfold.data.roles import Roles
from outfold.data.table import Table

# Written without case, spaces or punctuation, best first.
_USUAL_NAMES = {
    "price": ("settle", "settlement", "settleprice", "settlementprice", "今结算", "结算价", "close", "price"),
    "margin": ("margin", "marginrate", "保证金", "保证金率"),
    "fee": ("fee", "fees", "手续费"),
    "size": ("openinterest", "oi", "持仓量", "空盘量"),
}


@dataclass(frozen=True)
class FuturesRoles(Roles):
    """The roles of a table for which `dataset` names a margin, a fee or customer groups."""

    ONE_FEATURE = (*Roles.ONE_FEATURE, "margin", "fee")
    MANY_FEATURES = ("customers", *Roles.MANY_FEATURES)

    margin: str | None = None
    fee: str | None = None
    customers: tuple[str, ...] = ()


@dataclass(frozen=True)
class FuturesColumns:
    """What the user named in `dataset`, and otherwise the column with a usual name, if there is one."""

    price: str | None
    margin: str | None
    fee: str | None
    size: str  # decides which contract is main: open interest, or else the last target
    customers: tuple[str, ...]  # by default, those named like volume_small or small_volume
    known: tuple[str, ...]

    @classmethod
    def of(cls, table: Table) -> Self:
        """Leaves out a column that is no feature of this table, as a constant one is not."""
        roles, numbers = FuturesRoles(**vars(table.roles)), table.features.numeric_names
        price, margin, fee = (getattr(roles, key) or _usual(key, numbers) for key in roles.ONE_FEATURE)
        price, margin, fee = (name if name in numbers else None for name in (price, margin, fee))
        size = _usual("size", [*roles.target, *numbers]) or roles.target[-1]
        groups = roles.customers or [
            name for name in numbers if any(_is_part(name, whole) for whole in (*roles.target, size))
        ]
        customers, known = (tuple(name for name in each if name in numbers) for each in (groups, roles.known))
        return cls(price, margin, fee, size, customers, known)

    @property
    def rules(self) -> list[str]:
        """The columns that the exchange sets: the margin and the fee."""
        return [name for name in (self.margin, self.fee) if name]


def _usual(key: str, names: Sequence[str]) -> str | None:
    by_plain = {re.sub(r"[\W_]", "", name.casefold()): name for name in names}
    return next((by_plain[plain] for plain in _USUAL_NAMES[key] if plain in by_plain), None)


def _is_part(name: str, whole: str) -> bool:
    return name.startswith(f"{whole}_") or name.endswith(f"_{whole}")
