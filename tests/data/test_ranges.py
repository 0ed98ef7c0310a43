"""Which columns of new rows are named as unlike training."""

import numpy as np
import pandas as pd
import pytest

from outfold.data.files import ReadOptions
from outfold.data.ranges import ColumnRanges, RangeCheck
from outfold.data.roles import Roles
from outfold.data.schema import Repairs, load_table

TRAINED = 1000


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), 1300
    day = np.arange(rows) // 10
    return pd.DataFrame(
        {
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "signed": pd.Timestamp("2023-01-01") + pd.to_timedelta(day + rng.integers(9, size=rows), "D"),
            "counter": np.arange(rows),
            "normal": rng.normal(size=rows),
            "heavy": rng.lognormal(size=rows),
            "patchy": np.where(rng.random(rows) < 0.05, np.nan, rng.random(rows)),
            "weekdays": np.where(day % 7 < 5, rng.random(rows), np.nan),
            "word": rng.choice(["a", "b"], rows),
            "y": 0,
        }
    )


@pytest.fixture(scope="module")
def notes_on(frame):
    table, schema = load_table(frame[:TRAINED], Roles(("y",), time="date"), ReadOptions())[:2]
    ranges = ColumnRanges.of(table, schema.dates)

    def notes(*batches):
        check, repairs = RangeCheck(ranges), Repairs.none()
        for batch in batches:
            check.add(schema.encode(batch, repairs))
        return " ".join(check.notes(repairs.unseen))

    return notes


@pytest.mark.parametrize("size", [1, 10, 300])
def test_ordinary_new_rows_get_no_note(frame, notes_on, size):
    assert not any(
        notes_on(frame[start : start + size]) for start in range(TRAINED, len(frame), max(size, 3))
    )


@pytest.mark.parametrize("size", [1, 300])
def test_a_column_that_breaks_is_named_alone(frame, notes_on, size):
    new = frame[TRAINED : TRAINED + size]
    for column, value, words in [
        ("normal", np.nan, "turned blank"),
        ("word", None, "turned blank"),
        ("normal", 50 + new["normal"], "left their training range"),
    ]:
        found = notes_on(new.assign(**{column: value}))
        assert words in found and f"'{column}' in 100%" in found and found.count("'") == 2
    assert not notes_on(new.assign(word="never seen"))


def test_batches_add_up(frame, notes_on):
    broken = frame[1100:].assign(patchy=np.nan, weekdays=np.nan)
    found = notes_on(frame[TRAINED:1100], broken)
    assert found == notes_on(pd.concat([frame[TRAINED:1100], broken]))
    assert "'patchy'" in found and "'weekdays'" in found
