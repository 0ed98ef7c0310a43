import sys
from pathlib import Path

import numpy as np
import pytest

import outfold
from outfold.errors import UserError
from outfold.models.catboost import CatBoost

QUICK = ["model=catboost", "features=raw", "splitter.folds=2", "model.catboost.rounds=30"]


def test_many_classes_are_learned_saved_and_explained(train, make_table):
    frame = make_table(300, "multiclass")
    frame.loc[0, "y"], frame.loc[:20, "colour"] = "rare", None
    run = outfold.load(train(frame, *QUICK, "refit=true", "model.catboost.one_hot_max_size=1").folder)
    assert run.value > 0.3 and [each.name for each in Path().iterdir()] == ["outputs"]
    assert (run.predict(frame)["prediction"] == frame["y"]).mean() > 0.7
    explanation = outfold.explain(run, ["rows=20", "outcome=low"], frame=frame)
    shapley = explanation.shapley
    assert explanation.exact and explanation.summary.index[0] == "a"
    np.testing.assert_allclose(shapley.values.sum(axis=1), shapley.rows.eval("output - base"), atol=1e-6)


def test_how_far_it_first_trains_ahead_changes_nothing(train, make_table, monkeypatch):
    words = [*QUICK, "model.catboost.one_hot_max_size=1", "model.catboost.scale_pos_weight=3"]
    usual, start = train(make_table(300), *words).oof, CatBoost._start

    def cut_short(*arguments):
        replay = start(*arguments)
        replay.booster.shrink(2)
        return replay

    monkeypatch.setattr(CatBoost, "_start", cut_short)
    again = train(make_table(300), *words, "cache.dir=other").oof
    np.testing.assert_allclose(again["catboost"], usual["catboost"], rtol=1e-6)
    assert usual["catboost"].mean() == pytest.approx(usual["y"].mean(), abs=0.08)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("+model.catboost.iterations=5", "set rounds"),
        ("+model.catboost.random_strenght=1", "random_strength"),
    ],
)
def test_a_wrong_setting_is_refused(train, make_table, word, message):
    with pytest.raises(UserError, match=message):
        train(make_table(100), *QUICK, word)


def test_without_the_library_it_says_what_to_install(train, make_table, monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(UserError, match=r"pip install 'outfold\[catboost\]'"):
        train(make_table(100), *QUICK)
