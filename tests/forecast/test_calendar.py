import numpy as np
import pandas as pd
import pytest

from outfold.forecast.calendar import Calendar


@pytest.mark.parametrize(
    ("frequency", "season"), [("B", 5), ("D", 7), ("W", 52), ("h", 24), ("MS", 12), ("ME", 12), ("QE", 4)]
)
def test_it_continues_pandas_ranges_even_with_gaps(frequency, season):
    times = pd.date_range("2023-01-30", periods=63, freq=frequency).to_numpy()
    calendar = Calendar.fit(np.delete(times[:60], [7, 20, 21]))
    expected = np.lib.stride_tricks.sliding_window_view(times[1:], 3)
    np.testing.assert_array_equal(calendar.after(times[:60], 3), expected)
    assert calendar.season == season


def test_times_may_be_numbers():
    times = np.array([10, 20, 30, 50])
    assert Calendar.fit(times).after(times[-1:], 2).tolist() == [[60, 70]]
