import numpy as np
import pytest

import outfold
from outfold.errors import UserError
from outfold.numerics.error_quantiles import ErrorQuantiles

QUICK = ["model=linear", "features=raw", "splitter.folds=2"]


@pytest.mark.parametrize("seed", range(3))
def test_cheap_and_dear_rows_are_covered_alike(seed):
    rng = np.random.default_rng(seed)
    score = rng.lognormal(size=22_000)
    price = score * rng.lognormal(0, 0.3, len(score))
    low, high = ErrorQuantiles.fit(score[:2000], price[:2000], [0.05, 0.95])(score[2000:]).T
    inside = ((low <= price[2000:]) & (price[2000:] <= high))[np.argsort(score[2000:])]
    assert [part.mean() for part in np.split(inside, 5)] == pytest.approx([0.9] * 5, abs=0.05)
    assert inside[-200:].mean() > 0.8


def test_constant_and_exact_scores_give_finite_bounds():
    target = np.arange(500.0)
    assert ErrorQuantiles.fit(np.ones(500), target, [0.5])(np.array([1.0])) == pytest.approx(249.5)
    assert ErrorQuantiles.fit(target, target, [0.1])(np.array([900.0])) == pytest.approx(900)


def test_a_run_has_bounds_only_if_it_asks(train, make_table):
    frame, fresh = make_table(400, "regression"), make_table(400, "regression", seed=1)
    plain, run = train(frame, *QUICK), outfold.load(train(frame, *QUICK, "interval=0.8").folder)
    assert list(plain.predict(fresh)) == ["prediction"] and run.metrics["fits_trained"] == 0
    assert run.metrics["coverage"] == run.oof.eval("low <= y <= high").mean() == pytest.approx(0.8, abs=0.05)
    output = run.predict(fresh)
    covered = fresh["y"].between(output["low"], output["high"]).mean()
    assert outfold.evaluate(run, fresh)["coverage"] == covered == pytest.approx(0.8, abs=0.07)
    assert list(outfold.blend([run, plain], ["tracking=none"]).predict(fresh)) == list(output)


@pytest.mark.parametrize(("task", "message"), [("regression", "interval=0.9"), ("binary", "for regression")])
def test_an_interval_that_cannot_work_is_refused(train, make_table, task, message):
    with pytest.raises(UserError, match=message):
        train(make_table(100, task), *QUICK, "interval=90")
