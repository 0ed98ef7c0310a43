from contextlib import chdir

import numpy as np
import pytest
from scipy.special import expit, logit

import outfold
from outfold.errors import UserError

QUICK = ["model=linear", "features=raw", "splitter.folds=2"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, make_table, train):
    """Two shuffles, and a run that repeats them."""
    with chdir(home := tmp_path_factory.mktemp("repeats")):
        words = ["splitter.seed=0", "splitter.seed=1", "splitter.repeats=2"]
        return [outfold.load(home / train(make_table(200), *QUICK, word).folder) for word in words]


def test_repeats_average_the_shuffles_of_the_next_seeds(runs):
    first, second, repeated = runs
    expected = expit(
        (logit(first.oof["linear"].astype(float)) + logit(second.oof["linear"].astype(float))) / 2
    )
    np.testing.assert_allclose(repeated.oof["linear"], expected, rtol=1e-5)
    assert repeated.oof["fold"].equals(first.oof["fold"])
    assert len(repeated.predictor.ensembles[0].members) == repeated.metrics["fits_reused"] == 4


def test_a_blend_across_shuffles_explains_rows_by_fits_that_never_saw_them(runs, make_table):
    first, second, repeated = runs
    blend = outfold.load(outfold.blend([repeated, second], ["tracking=none"]).folder)
    assert blend.oof["linear_2"].equals(second.oof["linear"])
    assert [len(each.members) for each in blend.fold_models] == [4, 2]

    def outputs(run, of):
        return outfold.explain(run, [f"of={of}", "rows=8"], frame=make_table(200)).shapley.rows["output"]

    np.testing.assert_allclose(outputs(blend, "linear_2"), outputs(second, "linear"), rtol=1e-5)
    only_second = outfold.blend([first, second], ["tracking=none", "blender.weights=[0,1]"])
    np.testing.assert_allclose(outputs(only_second, "blend"), outputs(second, "blend"), rtol=1e-4)


def test_folds_that_keep_other_rows_apart_are_not_blended(runs, train, make_table):
    grouped = train(make_table(200).assign(shop=np.arange(200) % 20), *QUICK, group="shop")
    with pytest.raises(UserError, match="different folds"):
        outfold.blend([grouped, runs[0]], ["tracking=none"])


def test_rows_with_a_time_are_not_shuffled_again(train, make_table):
    with pytest.raises(UserError, match="have a time"):
        train(make_table(200).assign(day=range(200)), "splitter.repeats=2", time="day")
