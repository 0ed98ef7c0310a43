from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.datasets.stocks import simulate_stocks
from outfold.engine.cross_validation import cross_validate
from outfold.splitters.combinatorial import Combinatorial
from outfold.splitters.walk_forward import WalkForward

STOCKS = ["experiment=stocks", "splitter=combinatorial", "features=raw", "model=linear"]


@pytest.mark.parametrize(("blocks", "embargo"), [(4, 0), (6, 2), (8, 0)])
def test_each_pair_of_blocks_is_validated_once_and_purged_on_both_sides(blocks, embargo):
    config = compose("train", [*STOCKS, f"splitter.blocks={blocks}", f"splitter.embargo={embargo}"]).config
    frame = simulate_stocks(3, 246, turnover=0).sample(frac=1, random_state=0)
    experiment = build_experiment(config, load_dataset(config, frame))
    day, pairs = frame["date"].rank(method="dense").to_numpy(int) - 1, []
    for fold in experiment.folds:
        pairs.append(tuple(np.unique(day[fold.valid] * blocks // 240)))
        distance = np.abs(day[:, None] - np.unique(day[fold.valid])).min(axis=1)
        apart = np.flatnonzero((distance > 6 + embargo) & (day < 240))  # a label reaches 1 + 5 days ahead
        assert np.array_equal(fold.train, apart)
    assert sorted(pairs) == list(combinations(range(blocks), 2))
    assert all(sorted(path) == list(range(blocks)) for path in np.reshape(pairs, (-1, blocks)))


def test_a_run_averages_its_paths_and_gives_the_forward_score_beside_them():
    words = [
        *STOCKS,
        "dataset.stocks=8",
        "dataset.days=200",
        "splitter.blocks=4",
        "tracking=none",
        "engine.cores=1",
    ]
    run, config = outfold.train(None, words), compose("train", words).config
    experiment, runner = build_experiment(config, load_dataset(config)), build_runner(config)

    def validated_by(splitter, experiment):
        return cross_validate(replace(experiment, splitter=splitter), runner)[0]

    paths = [validated_by(Combinatorial(4, path=path), experiment) for path in range(3)]
    np.testing.assert_allclose(
        run.validation.score, np.mean([each.score for each in paths], axis=0), atol=1e-6
    )
    assert run.metrics["rank_ic_worst_path"] == min(each.metrics["rank_ic"] for each in paths)
    assert run.metrics["rank_ic_best_path"] == max(each.metrics["rank_ic"] for each in paths)
    forward = validated_by(WalkForward(5, 0.4), experiment.careful)
    assert run.metrics["rank_ic_careful"] == forward.metrics["rank_ic"] and not run.validation.oof.honest


@pytest.mark.parametrize(
    ("word", "message"), [("splitter.blocks=5", "even"), ("splitter.blocks=4", "needs times")]
)
def test_what_cannot_be_cut_is_refused(train, make_table, word, message):
    with pytest.raises(outfold.UserError, match=message):
        train(make_table(50), "splitter=combinatorial", word)
