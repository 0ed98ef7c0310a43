"""Column names: tidied, renamed, and matched to the names that the caller knows."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from outfold.errors import UserError

UNNAMED = "unnamed_"
NO_HEADER = (
    "If the file has no header, set dataset.header=false: its columns are then column_1, column_2, ..."
)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column called `name`, else the only one that differs in letter case or padding alone."""
    if name in columns:
        return name
    folded = _folded(name)
    matches = [column for column in columns if _folded(column) == folded]
    return matches[0] if len(matches) == 1 else None


def settle_names(
    header: Sequence[str], rename: Sequence[tuple[str, str]], known: Collection[str]
) -> list[str]:
    """The header after `rename`, in the spellings of `known`. Repeats are left for `check_repeats`."""
    names = [
        name if name in known else name.strip() or f"{UNNAMED}{position + 1}"
        for position, name in enumerate(header)
    ]
    renamed = {find_column(old, names): new for old, new in rename}
    names = [renamed.get(name, name) for name in names]
    present = set(names)
    free = [name for name in names if name not in known]
    respelled = {find_column(name, free): name for name in known if name not in present}
    return [respelled.get(name, name) for name in names]


def check_repeats(names: Sequence[str], source: str) -> None:
    """Raises if a name occurs twice."""
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise UserError(
            f"{source} has {count} columns named '{name}'. Give each a name of its own. {NO_HEADER}"
        )
