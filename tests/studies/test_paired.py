from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth
from outfold.studies.paired import Entry, differences

MSE = find_metric("mse", "regression")
ROWS = 200
ZEROS, EACH_ALONE = Truth(np.zeros(ROWS)), np.arange(ROWS)


def entry(loss, seeds=10**9, **others):
    """One whose squared errors against ZEROS are `loss`; by default, known to have no seed noise."""
    return Entry(np.sqrt(loss)[:, None], np.sqrt(loss), seeds=seeds, **others)


def margin(first, second, units=EACH_ALONE, pairs=1):
    (found,) = differences(first, [second], MSE, ZEROS, units, pairs)
    return found.high - found.value


@pytest.fixture
def losses():
    return np.random.default_rng(0).uniform(1, 2, (2, ROWS))


@pytest.mark.parametrize("pairs", [1, 10])
def test_for_a_mean_it_is_the_paired_t_interval(losses, pairs):
    (found,) = differences(entry(losses[0]), [entry(losses[1])], MSE, ZEROS, EACH_ALONE, pairs)
    expected = stats.ttest_rel(losses[1], losses[0]).confidence_interval(1 - 0.05 / pairs)
    assert found.value == pytest.approx(np.mean(losses[1] - losses[0]))
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.07)


def test_copies_in_a_group_count_once(losses):
    first, second = (entry(np.repeat(each[:20], 10)) for each in losses)
    expected = stats.ttest_rel(losses[1, :20], losses[0, :20]).confidence_interval()
    assert 2 * margin(first, second, EACH_ALONE // 10) == pytest.approx(
        expected.high - expected.low, rel=0.07
    )


def test_luck_that_a_fold_shares_widens_the_interval(losses):
    fold, luck = EACH_ALONE % 5, np.array([0.5, -0.3, 0.4, -0.2, 0.1])
    found = margin(entry(losses[0], fold=fold), entry(losses[0] + luck[fold], fold=fold))
    assert found == pytest.approx(stats.t.ppf(0.975, ROWS - 1) * stats.sem(luck))


def test_seed_noise_is_assumed_until_it_is_measured(losses):
    one, few, many = (margin(*(entry(each, seeds) for each in losses)) for seeds in (1, 3, 10**9))
    assert one > few > many and one == pytest.approx(np.sqrt(2) * many)


def test_seed_noise_can_hide_a_steady_gain(losses):
    def verdict(gain, seed_variance=0.0):
        other = entry(losses[0] - gain, seed_variance=seed_variance)
        return differences(entry(losses[0]), [other], MSE, ZEROS, EACH_ALONE, 1)[0].verdict

    assert [verdict(0.1), verdict(-0.1), verdict(0), verdict(0.1, 0.01)] == [
        "better",
        "worse",
        "cannot tell",
        "cannot tell",
    ]


def test_one_unit_decides_nothing(losses):
    (found,) = differences(entry(losses[0]), [entry(losses[0] / 2)], MSE, ZEROS, np.zeros(ROWS, int), 1)
    assert found.verdict == "cannot tell"


@pytest.mark.parametrize("whole_times", [True, False])
def test_rank_ic_ranked_once_gives_the_interval_of_ranking_each_draw_anew(monkeypatch, whole_times):
    monkeypatch.setattr("outfold.metrics.bootstrap._MOST_DRAWS", 40)
    rng, time = np.random.default_rng(0), EACH_ALONE // 5
    truth, once = Truth(rng.normal(size=ROWS) * (time > 0), time=time), find_metric("rank_ic", "regression")
    anew = replace(once, function=lambda truth, score: once.function(truth, score))
    units, fold = (time // 4, time // 10) if whole_times else (EACH_ALONE // 7, EACH_ALONE % 3)
    first, second = (entry(each, fold=fold) for each in rng.random((2, ROWS)))
    (found,), (expected,) = (differences(first, [second], each, truth, units, 1) for each in (once, anew))
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))
