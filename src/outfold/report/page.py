"""One self-contained page: no script, nothing fetched, and every piece of text escaped.

write_page(path, "Title", [Section("Fit", [Finding("It fits."), Figure("Loss", charts.lines(...))])])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import ClassVar, Literal

import jinja2
import pandas as pd
from markupsafe import Markup

from outfold.report.scales import number


@dataclass(frozen=True)
class Stat:
    """A headline number."""

    label: str
    value: str
    detail: str = ""
    kind: ClassVar[str] = "stats"


@dataclass(frozen=True)
class Finding:
    text: str
    level: Literal["note", "good", "warning", "alert"] = "note"
    kind: ClassVar[str] = "findings"


@dataclass(frozen=True)
class Figure:
    title: str
    chart: Markup  # from outfold.report.charts
    caption: str = ""
    kind: ClassVar[str] = "figures"


@dataclass(frozen=True)
class Listing:
    """A table. The frame's index is not shown."""

    title: str
    frame: pd.DataFrame
    caption: str = ""
    most_rows: int = 50
    kind: ClassVar[str] = "listings"

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each column's name, and whether it holds numbers."""
        return [(str(name), dtype.kind in "iuf") for name, dtype in self.frame.dtypes.items()]

    @property
    def rows(self) -> list[list[str]]:
        shown = self.frame.head(self.most_rows).itertuples(index=False, name=None)
        return [[cell(value) for value in row] for row in shown]


Item = Stat | Finding | Figure | Listing


@dataclass(frozen=True)
class Section:
    """Neighbouring items of one kind share a grid. A section with no items is left out."""

    title: str
    items: Sequence[Item]
    intro: str = ""

    @property
    def groups(self) -> list[tuple[str, list[Item]]]:
        return [(kind, list(items)) for kind, items in groupby(self.items, lambda item: item.kind)]


def write_page(path: Path, title: str, sections: Sequence[Section], subtitle: str = "") -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("outfold.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filled = [section for section in sections if section.items]
    html = templates.get_template("page.html").render(title=title, subtitle=subtitle, sections=filled)
    path.write_text(html, "utf-8")


def cell(value: object) -> str:
    """How a value of any type is shown."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if pd.api.types.is_float(value):
        return number(float(value))  # type: ignore[arg-type]
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)
