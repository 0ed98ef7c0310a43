"""Gives dates their time zone, so that their days and hours are the local ones."""

import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_OFFSET = (
    r"(?i)(?:T\d\d|\d:\d\d)[\d:.]*(?: ?[ap]m)? ?"
    r"(?:Z|UTC|GMT|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)(?:$| )"
)
# Many zones share their clock changes. These are tried first, as the names that people know them by.
_BEST_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Sao_Paulo"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


def written_offsets(column: pa.Array) -> np.ndarray:
    """The minutes that each cell's text is ahead of UTC; NaN where it gives no offset."""
    if not pa.types.is_large_string(column.type) or not pc.match_substring_regex(column, _OFFSET).true_count:
        return np.full(len(column), np.nan)
    encoded = column.dictionary_encode()
    sign, hours, minutes = pc.extract_regex(encoded.dictionary, _OFFSET).flatten()
    hours, minutes = (pc.utf8_lpad(part, 1, "0").cast(pa.float64()) for part in (hours, minutes))
    ahead = pc.multiply(pc.add(pc.multiply(hours, 60), minutes), pc.if_else(pc.equal(sign, "-"), -1, 1))
    return ahead.take(encoded.indices).to_numpy(zero_copy_only=False)


def fitting_zone(instants: pd.DatetimeIndex, offsets: np.ndarray) -> str | None:
    """A zone that has these offsets at these instants: `+09:00` if they are all one. None if no zone does."""
    if not np.ptp(offsets):
        hours, minutes = divmod(abs(int(offsets[0])), 60)
        return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}" if offsets[0] else "UTC"
    few = np.unique(offsets, return_index=True)[1]  # these rule out most zones cheaply
    # Conda's database also lists a file that is no zone, build/etc/localtime.
    places = (name for name in zoneinfo.available_timezones() if "/" in name and name[0].isupper())
    for zone in (*_BEST_KNOWN, *sorted(places)):
        if (_offsets_in(zone, instants[few]) == offsets[few]).all() and (
            _offsets_in(zone, instants) == offsets
        ).all():
            return zone
    return None


def is_clock_change(trained: str, offsets: np.ndarray) -> bool:
    """Whether these may be the summer or winter time of a place of which training saw one offset alone."""
    if trained[0] not in "+-" or not offsets.any():
        return False
    return bool((np.abs(offsets - _offsets_in(trained, pd.DatetimeIndex([0], tz="UTC"))) <= 60).all())


def localized(clock_times: pd.DatetimeIndex, zone: object) -> pd.DatetimeIndex:
    """The instants at which the zone's clocks show these times; of an hour that they repeat, the first."""
    return clock_times.tz_localize(
        zone, ambiguous=np.ones(len(clock_times), bool), nonexistent="shift_forward"
    )


def _offsets_in(zone: str, instants: pd.DatetimeIndex) -> np.ndarray:
    ahead = instants.tz_convert(zone).tz_localize(None) - instants.tz_localize(None)
    return (ahead / pd.Timedelta(minutes=1)).to_numpy()
