import numpy as np
import pytest

from outfold.metrics.bootstrap import interval, resamples
from outfold.metrics.metric import Truth


def mean(rows, truth):
    return truth.target.mean()


def test_units_are_drawn_whole():
    unit = np.random.default_rng(0).integers(8, size=50)
    rows, _ = next(resamples(Truth(np.zeros(50)), unit))
    times_drawn = np.bincount(rows, minlength=50)
    assert all(len(set(times_drawn[unit == each])) == 1 for each in range(8))


def test_the_interval_of_a_mean_is_as_wide_as_theory_says_and_copied_rows_do_not_narrow_it():
    values = np.random.default_rng(0).normal(size=200)
    low, high = interval(mean, Truth(values), np.arange(200))
    assert high - low == pytest.approx(2 * 1.97 * values.std(ddof=1) / np.sqrt(200), rel=0.1)
    assert interval(mean, Truth(values.repeat(10)), np.arange(200).repeat(10)) == pytest.approx((low, high))
