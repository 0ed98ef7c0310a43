"""Remembers how often rows have been used, because the best of many tries is partly luck."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Ledger:
    """An empty file for each entry, so that any number of runs can write at once."""

    folder: Path

    def record(self, what: str, rows_hash: str, entry: str) -> None:
        with suppress(OSError):
            (self.folder / what / rows_hash).mkdir(parents=True, exist_ok=True)
            (self.folder / what / rows_hash / entry).touch()

    def count(self, what: str, rows_hash: str) -> int:
        return len(self.entries(what, rows_hash))

    def entries(self, what: str, rows_hash: str) -> list[str]:
        return [path.name for path in (self.folder / what / rows_hash).glob("*")]
