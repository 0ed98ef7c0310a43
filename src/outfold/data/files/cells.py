"""What one column's cells hold: every way to read them, before one is chosen."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files import dates, numbers
from outfold.data.files.formats import Kind

# In a column of text only these are blanks: "None" or "-" may well be a category.
TEXT_BLANKS = pa.array(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"])
_TEXT_BLANKS = frozenset(TEXT_BLANKS.to_pylist())
BLANK = (
    r"(?i)^(?:|n[./]?a\.?|<na>|[+-]?nan|nat|null|none|nil|missing|\\n|[-–—]+|\?+|\.+"
    r"|#(?:n/a|na|div/0!|value!|ref!|num!|null!|name\?))$"
)
_BOOLEANS = {"true": True, "yes": True, "1": True, "1.0": True}
_BOOLEANS |= {"false": False, "no": False, "0": False, "0.0": False}
_PROBE = 200


@dataclass
class Reading:
    """A column as one kind, under each spelling that reads all of it.

    If none does, `values` is empty, and the other fields describe the strays: the cells of another kind.
    """

    kind: Kind
    values: dict[str, pa.Array]  # by spelling
    share: float = 1.0  # of the filled cells that are of this kind
    stray: int = 0  # the position of the first that is not
    readable: pa.Array | None = None  # where it has strays: true for a cell of this kind, else null

    @property
    def is_ambiguous(self) -> bool:
        """Whether two spellings give different values."""
        first, *others = self.values.values()
        return any(other is not first and not other.equals(first) for other in others)


def is_tidy(cell: object) -> bool:
    """Whether a cell of text is surely read as it stands. For a few cells, this is quicker than Arrow."""
    return cell is None or (
        type(cell) is str
        and cell.isascii()
        and cell.isprintable()
        and cell == cell.strip()
        and cell not in _TEXT_BLANKS
        and not cell.endswith(".0")
    )


def normalized(text: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Stripped, and in one Unicode form."""
    # Not Arrow's utf8_normalize, which leaves accents decomposed before pyarrow 26.
    foreign = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    composed = [unicodedata.normalize(form, each) for each in text.filter(foreign).to_pylist()]
    return pc.utf8_trim_whitespace(pc.replace_with_mask(text, foreign, pa.array(composed, text.type)))


class Cells:
    """A column of text. Spellings are tried on its distinct values, which are often few."""

    def __init__(self, text: pa.Array) -> None:
        encoded = text.dictionary_encode()
        self._codes = encoded.indices
        # NFKC turns full-width digits and no-break spaces into plain ones.
        distinct = normalized(encoded.dictionary, "NFKC")
        self.distinct = pc.if_else(pc.match_substring_regex(distinct, BLANK), None, distinct)
        self.is_blank = self.distinct.null_count == len(distinct)

    def read(self, kind: Kind, spellings: Sequence[str]) -> Reading:
        """The column as `kind`, in each of `spellings` that reads every filled cell."""
        read = _READERS[kind]
        filled = self.distinct.is_valid()
        tried = {spelling: read(self.distinct, spelling) for spelling in spellings}
        fitting = {
            spelling: values.take(self._codes)
            for spelling, values in tried.items()
            if values.null_count == self.distinct.null_count
        }
        if fitting:
            return Reading(kind, fitting)
        best = min(tried.values(), key=lambda values: values.null_count)
        stray = pc.and_(filled, best.is_null()).take(self._codes)
        # Any spelling counts, so that a column that mixes two is not taken for text.
        readable = pc.coalesce(*(pc.if_else(values.is_valid(), True, None) for values in tried.values()))
        readable = readable.take(self._codes)
        share = pc.count(readable).as_py() / pc.sum(filled.take(self._codes)).as_py()
        return Reading(kind, {}, share, pc.index(stray, True).as_py(), readable)

    def may_be(self, kind: Kind, spellings: Sequence[str]) -> bool:
        """A cheap look at values from all over the column, which spares plain text the full reading."""
        filled = self.distinct.drop_null()
        sample = filled[:: len(filled) // _PROBE + 1]
        return any(_READERS[kind](sample, spelling).null_count < len(sample) for spelling in spellings)


def _read_booleans(text: pa.Array, _spelling: str) -> pa.Array:
    return pa.array(_BOOLEANS.values()).take(pc.index_in(pc.utf8_lower(text), pa.array(list(_BOOLEANS))))


_READERS: dict[str, Callable[[pa.Array, str], pa.Array]] = {
    "number": numbers.read_numbers,
    "date": dates.read_dates,
    "time": dates.read_times_of_day,
    "boolean": _read_booleans,
}
