"""Numbers as people spell them. Each spelling is rewritten to a plain one, which Arrow casts.

DuckDB's `thousands` option is no substitute: it reads 1,5 as 15.
"""

import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files.arrays import is_long

MARKS = (".", ",")
_GAP = r"[ '\x{2019}\x{a0}\x{202f}\x{2009}]"
_CURRENCY = r"(?:US|R|[ACS]|HK)?\p{Sc}"


def cast(text: pa.Array, to: pa.DataType) -> pa.Array | None:
    """Arrow's own parse, or None. A cast that fails is slow, so the first rows go ahead."""
    try:
        text[:64].cast(to)
        return text.cast(to)
    except pa.ArrowInvalid:
        return None


def plain_numbers(text: pa.Array) -> pa.Array | None:
    """The column, if every value is spelled as a program would write it."""
    floats = cast(text, pa.float64())  # first, since the cast to integers takes 0x1F too
    if floats is None:
        return None
    if pc.any(pc.not_equal(pc.floor(floats[:64]), floats[:64])).as_py():
        return floats
    unsigned = pc.ascii_ltrim(text, "+")
    for whole in (pa.int64(), pa.uint64()):
        if (integers := cast(unsigned, whole)) is not None:
            return integers
    return floats


def loses_digits(text: pa.Array, numbers: pa.Array) -> bool:
    """Whether these are integers that no 64-bit type holds."""
    return (
        pa.types.is_floating(numbers.type)
        and is_long(numbers)
        and not pc.any(pc.match_substring_regex(text, r"(?i)\d[.,e]|inf|∞")).as_py()
    )


def read_numbers(text: pa.Array, decimal: str) -> pa.Array:
    """The values with `decimal` as their decimal mark; null where one is no number."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    text = pc.replace_substring_regex(text, rf"\s*{_CURRENCY}\s*", "", max_replacements=1)
    text = pc.replace_substring_regex(text, r"^(?:[−–](.+)|\((.+)\)|(.+)-)$", r"-\1\2\3")
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:{group}|{_GAP})\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Indian grouping: 12,34,567
    number = rf"(?:{whole})(?:{point}\d*)?|{point}\d+"
    fits = pc.match_substring_regex(text, rf"(?i)^[+-]?(?:(?:{number})(?:e[+-]?\d+| ?%)?|inf|infinity|∞)$")
    text = pc.if_else(fits, text, None)
    text = pc.replace_substring_regex(text, rf"{group}|{_GAP}", "")
    for spelled, plain in ((",", "."), ("%", "e-2"), ("∞", "inf")):
        text = pc.replace_substring(text, spelled, plain)
    numbers = plain_numbers(text)
    return pa.nulls(len(text), pa.float64()) if numbers is None else numbers


def may_be_grouped(text: pa.Array) -> bool:
    """Whether every point in these plain numbers could be a thousands mark, as in 1.234."""
    pattern = r"^[+-]?(?:[^.]+|[1-9]\d{0,2}\.\d{3})$"
    return all(
        pc.all(pc.match_substring_regex(part, pattern)).as_py() is not False for part in (text[:64], text)
    )
