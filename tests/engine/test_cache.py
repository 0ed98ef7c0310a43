from pathlib import Path

import pytest

import outfold
from outfold import UserError


def counts(run):
    return run.metrics["fits_trained"], run.metrics["fits_reused"]


def test_only_what_changed_is_trained(train, make_table):
    frame, base = make_table(200), ["splitter.folds=2", "model=lightgbm"]
    first = train(frame, *base)
    assert counts(first) == (2, 0)
    assert train(frame, *base).oof.equals(first.oof)
    assert counts(train(frame, *base, "blender=rank", "decision=threshold", "metric=auc")) == (0, 2)
    assert counts(train(frame, *base, "seeds=[1,0]")) == (2, 2)
    assert counts(train(frame, base[0], "model=[linear,lightgbm]")) == (2, 2)
    assert counts(train(frame, *base, "model.lightgbm.max_depth=2")) == (2, 0)
    assert counts(train(frame, *base, "splitter.seed=1")) == (2, 0)
    frame.loc[7, "a"] += 0.001
    assert counts(train(frame, *base)) == (2, 0)


def test_a_cut_entry_is_made_again(train, make_table):
    first = train(make_table(200))
    for number, entry in enumerate(sorted(Path("outputs/cache").glob("*.entry"))):
        entry.write_bytes(entry.read_bytes()[: entry.stat().st_size * number // 10])
    again = train(make_table(200))
    assert counts(again) == (5, 0)
    assert again.oof.equals(first.oof)


def test_the_limit_holds_and_clearing_harms_nothing_else(train, make_table, cli):
    run = train(make_table(200), "cache.max_gb=0.0003", "cache.dir=outputs")
    assert 0 < sum(entry.stat().st_size for entry in Path("outputs").glob("*.entry")) <= 300_000
    assert "0.00 of" in cli("cache", "clear=true", "cache.dir=outputs")
    assert not list(Path("outputs").glob("*.entry"))
    assert outfold.predict(run.folder, make_table(9)).equals(run.predict(make_table(9)))


def test_a_cache_that_cannot_be_written_costs_only_the_reuse(train, make_table):
    Path("blocked").write_text("a file, where a folder should be")
    assert train(make_table(200), "cache.dir=blocked/cache").oof.equals(train(make_table(200)).oof)


def test_a_job_that_cannot_fit_in_memory_is_refused_with_the_estimate(train, make_table):
    with pytest.raises(UserError, match=r"needs about 0\.5 GB of memory, and 0\.1 GB is free"):
        train(make_table(200), "engine.memory_gb=0.1")
