import numpy as np
import pandas as pd
import pytest

from outfold.data.weights import Power, resampled_like, weight_buckets


def test_the_square_root_is_capped_at_thirty_medians():
    assert list(Power(0.5, 30)(np.array([1.0, 4, 4, 9, 1e6]))) == [1, 2, 2, 3, 60]


def test_resampling_gives_each_bucket_its_share_of_the_new_data():
    rng = np.random.default_rng(0)
    training, new = rng.lognormal(0, 1, 1000), rng.lognormal(1, 1, 700)
    pd.DataFrame({"W": new}).to_csv("new.csv", index=False)
    weights = resampled_like("new.csv", "w", power=0, cap=None)(training)
    shares = np.bincount(weight_buckets(training, training), weights) / weights.sum()
    edges = [0, *np.quantile(training, np.arange(1, 10) / 10), np.inf]
    assert shares == pytest.approx(np.histogram(new, edges)[0] / 700)
