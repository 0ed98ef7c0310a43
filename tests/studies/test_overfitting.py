from itertools import combinations

import numpy as np
import pytest
from scipy.stats import rankdata

from outfold.studies.overfitting import winner_falls_behind


@pytest.mark.parametrize("runs", [2, 5, 8])
def test_it_is_the_share_of_halvings_with_a_logit_below_0(runs):
    values, logits = np.random.default_rng(runs).normal(size=(runs, 8)), []
    for half in map(list, combinations(range(8), 4)):
        winner = values[:, half].mean(axis=1).argmax()
        rank = rankdata(np.delete(values, half, axis=1).mean(axis=1))[winner] / (runs + 1)
        logits.append(np.log(rank / (1 - rank)))
    assert winner_falls_behind(values) == pytest.approx(np.mean(np.heaviside(-np.array(logits), 0.5)))


def test_it_is_a_half_on_noise_and_0_for_a_real_winner():
    sweeps = np.random.default_rng(0).normal(size=(200, 10, 8))
    assert np.mean([winner_falls_behind(each) for each in sweeps]) == pytest.approx(0.5, abs=0.05)
    assert winner_falls_behind(sweeps[0] + 3 * (np.arange(10) == 4)[:, None]) == 0
    assert winner_falls_behind(np.tile(sweeps[0, 0], (7, 1))) == 0.5
