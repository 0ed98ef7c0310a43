"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

# A leak fails the audit. A warning needs someone who knows where the data came from.
Level = Literal["leak", "warning"]


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    message: str
    fix: str
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[int, int], ...] = ()  # pairs of twins, as data rows counted from 1

    @property
    def sentence(self) -> str:
        return f"{self.message} {self.fix}"


def ignore_it(name: str) -> str:
    return f"Unless it is known when the prediction is made, add '{name}' to dataset.ignore."


def one_for_each_column(findings: list[Finding]) -> list[Finding]:
    """Leaks before warnings. Among equals, the first finding is taken to explain its column best."""
    kept: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.level != "leak"):
        kept.setdefault(finding.columns, finding)
    return list(kept.values())
