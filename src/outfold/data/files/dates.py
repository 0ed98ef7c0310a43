"""Dates as people spell them. Each spelling is rewritten to ISO 8601, which pandas parses.

Not by strptime: Arrow's reads 30 February as 1 March, and DuckDB's %Y reads 1/2/24 as the year 24.
"""

from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

DAY_FIRST, MONTH_FIRST = "%d/%m/%Y", "%m/%d/%Y"
ORDERS = (DAY_FIRST, MONTH_FIRST)
TIMESTAMP = pa.timestamp("ns")

_MONTHS = "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:tember|t)? "
_MONTHS += "oct(?:ober)? nov(?:ember)? dec(?:ember)?"
_MAY_BE_DATE = r"\d[-/.年 ]+\d|\d.*\pL{3}.*\d\d|\pL{3}.*\d.*\d\d"
_REST = r"(?:,? +|T|$)"
_YEAR = r"(\d{4}|\d\d)"
_TO_ISO = (  # patterns and their replacements, in turn; a month's name has become <1> to <12>
    (r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    (rf"^(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)日?{_REST}", r"\1-\2-\3 "),
    (rf"^(\d\d?)\.(\d\d?)\.(\d{{4}}){_REST}", r"\3-\2-\1 "),  # with dots, the day always comes first
    (rf"^(\d\d)\.(\d\d)\.(\d\d){_REST}", r"\3-\2-\1 "),
    (rf"^(\d\d?)(?:st|nd|rd|th|\.)?[- /]?<(\d+)>[-, /]*{_YEAR}{_REST}", r"\3-\2-\1 "),
    (rf"^<(\d+)>[- /](\d\d?)(?:st|nd|rd|th)?[-, /]+{_YEAR}{_REST}", r"\3-\1-\2 "),
    (r"^([0-6]\d-\d\d?-\d\d? )", r"20\1"),
    (r"^([7-9]\d-\d\d?-\d\d? )", r"19\1"),
    (r"(?i) 12(:[\d:.]+) ?am", r" 00\1"),
    (r"(?i)( 12:[\d:.]+) ?pm", r"\1"),
    (r" ?(?:UTC|GMT)$", "Z"),
)
_TIME_OF_DAY = (
    r"(?i)^(?P<hours>[01]?\d|2[0-4]):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?$"
)


def order_of(date_format: str | None) -> str | None:
    """Which of day and month a strptime format puts first."""
    if date_format is None or "%d" not in date_format or "%m" not in date_format:
        return None
    return DAY_FIRST if date_format.index("%d") < date_format.index("%m") else MONTH_FIRST


def read_dates(text: pa.Array, spelling: str) -> pa.Array:
    """The values in UTC, read in one of `ORDERS` or by a strptime format; null where one is no date."""
    if spelling not in ORDERS:
        # strptime also takes 200123 for %Y%m%d, which would turn prices into dates.
        if (example := f"{datetime(2001, 1, 1):{spelling}}").isdigit():
            text = pc.if_else(pc.equal(pc.utf8_length(text), len(example)), text, None)
        return _parse(text, spelling)
    text = pc.if_else(pc.match_substring_regex(text, _MAY_BE_DATE), text, None)
    if not pc.any(pc.invert(pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d(?:[ T][-+\d:.Z]+)?$"))).as_py():
        return _parse_iso(text)
    text = pc.replace_substring_regex(
        text,
        rf"^(\d\d?)[-/](\d\d?)[-/]{_YEAR}{_REST}",
        r"\3-\2-\1 " if spelling == DAY_FIRST else r"\3-\1-\2 ",
    )
    if pc.any(pc.match_substring_regex(text, r"\pL{3}")).as_py():
        for number, month in enumerate(_MONTHS.split(), start=1):
            text = pc.replace_substring_regex(text, rf"(?i){month}\.?", f"<{number}>")
    for pattern, replacement in _TO_ISO:
        text = pc.replace_substring_regex(text, pattern, replacement)
    afternoon = pc.match_substring_regex(text, r"(?i)\d ?pm").cast(pa.int64())
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"(?i) ?[ap]m", ""))
    text = pc.if_else(pc.match_substring_regex(text, r"^\d{4}-(?:\d\d?-\d|\d\d$)"), text, None)
    return pc.add(_parse_iso(text), pc.multiply(afternoon, 12 * 3600).cast(pa.duration("s")))


def read_times_of_day(text: pa.Array, _spelling: str) -> pa.Array:
    """The hours since midnight of values such as 14:35:00 and 2:35 PM; null where one is no time."""
    *parts, half = pc.extract_regex(text, _TIME_OF_DAY).flatten()
    hours, minutes, seconds = (np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts)
    half = np.asarray(pc.utf8_lower(half))
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    return pa.array(hours + minutes / 60 + seconds / 3600, from_pandas=True)


def _parse_iso(text: pa.Array) -> pa.Array:
    # Apart, because pandas 2 gives a time without a zone the zone of the one before it.
    zoned = pc.match_substring_regex(text, r"[ T]\d.*[-+Z]")
    return pc.coalesce(
        *(_parse(pc.if_else(part, text, None), "ISO8601") for part in (zoned, pc.invert(zoned)))
    )


def _parse(text: pa.Array, date_format: str) -> pa.Array:
    if text.null_count == len(text):
        return pa.nulls(len(text), TIMESTAMP)
    times = pd.to_datetime(np.asarray(text), format=date_format, errors="coerce", utc=True, cache=False)
    times = times.tz_localize(None)
    return pa.array(times.where((times >= pd.Timestamp.min) & (times <= pd.Timestamp.max)), TIMESTAMP)
