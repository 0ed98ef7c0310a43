import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.datasets.market import simulate_market
from outfold.features import pipeline
from outfold.features.blocks import Blocks
from outfold.features.raw import Raw
from outfold.features.slices import Slices


def features_of(frame, *overrides, train=None):
    """Fitted on the `train` rows, by default all with a target."""
    config = compose("train", ["dataset=file", "dataset.target=y", "model=linear", *overrides]).config
    dataset = build_experiment(config, load_dataset(config, frame)).dataset
    train = dataset.rows if train is None else train
    _, features = dataset.pipeline.fit_transform(dataset.table, dataset.weighted_targets(train), train)
    output = pd.DataFrame(features.values, columns=features.names)
    output.attrs["block"] = {column.name: column.block for column in features.columns}
    return output


@pytest.fixture
def blocky():
    """x0, x3, x6 ... share a factor, and so on. Values repeat, so that none is clipped as an outlier."""
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(size=(300, 3)), 4) * rng.choice([-1, 1], 12) + rng.normal(0, 0.5, (300, 12))
    frame = pd.DataFrame(values.clip(-2, 2)).add_prefix("x")
    return frame.assign(y=rng.integers(2, size=300), s=rng.integers(20, size=300))


@pytest.mark.parametrize("method", ["hierarchical", "kmeans", "spectral"])
def test_planted_blocks_are_found(blocky, method):
    settings = ["features.blocks.count=3", f"features.blocks.method={method}"]
    block = features_of(blocky.drop(columns="s"), "features=blocks", *settings).attrs["block"]
    assert [block[f"x{at}"] for at in range(12)] == ["block 1", "block 2", "block 3"] * 4
    assert block["x4 residual"] == "block 2"


def test_block_summaries_equal_a_pca(blocky):
    output = features_of(blocky.drop(columns="s"), "features=blocks", "features.blocks.distance=0.6")
    members = blocky[["x0", "x3", "x6", "x9"]]
    scaled = ((members - members.mean()) / members.std(ddof=0)).to_numpy()
    pca = PCA(1).fit(scaled)
    component, aligned = pca.transform(scaled), scaled * np.sign(pca.components_)
    assert output["block 1 component"].abs().to_numpy() == pytest.approx(np.abs(component[:, 0]), abs=1e-5)
    assert output["x3 residual"].to_numpy() == pytest.approx(
        (scaled - pca.inverse_transform(component))[:, 1], abs=1e-5
    )
    assert output["block 1 mean"].abs().to_numpy() == pytest.approx(np.abs(aligned.mean(axis=1)), abs=1e-5)
    deviation = np.abs(aligned - aligned.mean(axis=1, keepdims=True)).mean(axis=1)
    assert output["block 1 deviation"].to_numpy() == pytest.approx(deviation, abs=1e-5)


@pytest.mark.parametrize("mode", ["whole", "causal"])
def test_slice_statistics_equal_pandas_and_count_rows_without_a_target(blocky, mode):
    blocky.loc[::7, "y"] = np.nan
    output = features_of(blocky, "features=slices", "dataset.slice=s", f"features.slices.mode={mode}")
    known = blocky["x0"][blocky["y"].notna()]
    by_slice = ((blocky["x0"] - known.mean()) / known.std(ddof=0)).groupby(blocky["s"])
    for name in ("mean", "std"):
        expected = (
            by_slice.transform(name) if mode == "whole" else by_slice.expanding().agg(name).droplevel(0)
        )
        assert output[f"x0 slice {name}"].to_numpy() == pytest.approx(
            expected.sort_index().fillna(0), abs=1e-5
        )


def test_ranks_equal_pandas(blocky):
    in_slice = features_of(blocky, "features=ranks", "features.ranks.within=slice", "dataset.slice=s")
    by_slice = blocky["x0"].groupby(blocky["s"])
    assert in_slice["x0 rank"].to_numpy() == pytest.approx(
        (by_slice.rank() - 0.5) / by_slice.transform("size")
    )
    in_fold = features_of(blocky, "features=ranks")
    assert in_fold["x0 rank"].to_numpy() == pytest.approx(blocky["x0"].rank(pct=True), abs=0.04)


def test_no_step_learns_from_rows_outside_the_fold(blocky):
    blocky["word"] = np.where(blocky["x0"] > 0, "up", "down")
    changed = blocky.copy()
    changed.iloc[200:, :12] *= 50
    changed.loc[200:, ["y", "word"]] = [1, "aside"]
    overrides = [
        "features=[pairs,blocks,slices,ranks,terms]",
        "dataset.slice=s",
        "features.slices.mode=causal",
    ]
    overrides += ["features.blocks.count=3", "features.terms.min_columns=1"]
    before, after = (features_of(each, *overrides, train=np.arange(200)) for each in (blocky, changed))
    pd.testing.assert_frame_equal(before[:200], after[:200])
    assert after["word"][200:].isna().all()


def test_pairs_finds_a_difference_that_matters():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(0, 10, (2000, 1)) + rng.normal(size=(2000, 6))).add_prefix("x")
    assert "x1 − x4" in features_of(frame.assign(y=frame["x1"] - frame["x4"] + rng.normal(size=2000) > 0))


def test_terms_finds_a_weak_product_among_many_columns_and_leaves_a_strong_table_alone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(8000, 80))).add_prefix("x")
    weak = features_of(
        frame.assign(y=0.1 * frame["x3"] * frame["x70"] + rng.normal(size=8000)), "features=terms"
    )
    assert "x3 × x70" in weak
    assert weak.shape[1] < 60
    assert list(features_of(frame.assign(y=frame["x3"] + rng.normal(size=8000)), "features=terms")) == list(
        frame
    )


def test_terms_keeps_every_column_when_each_holds_a_little():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_000, 200))).add_prefix("x")
    output = features_of(
        frame.assign(y=0.012 * frame.sum(axis=1) + rng.normal(size=20_000)), "features=terms"
    )
    assert set(frame) <= set(output)


def test_the_simulated_market_is_as_described():
    market = simulate_market(5000)
    assert market.filter(like="feature_").shape[1] == 130
    assert 0.08 < market["action"].mean() < 0.13
    assert (
        market["feature_0"].corr(market["feature_12"])
        > 0.4
        > abs(market["feature_0"].corr(market["feature_3"]))
    )


@pytest.mark.parametrize("mode", ["whole", "causal"])
def test_a_large_table_is_fitted_on_a_sample_and_transformed_in_pieces_alike(blocky, monkeypatch, mode):
    overrides = [
        "features=[blocks,slices]",
        "dataset.slice=s",
        f"features.slices.mode={mode}",
        "features.blocks.count=3",
    ]
    for step in (Raw, Blocks, Slices):
        monkeypatch.setattr(step, "sample_rows", 150)
    whole = features_of(blocky, *overrides)
    monkeypatch.setattr(pipeline, "_PIECE_CELLS", 500)
    pd.testing.assert_frame_equal(features_of(blocky, *overrides), whole)
    monkeypatch.undo()
    assert whole.corrwith(features_of(blocky, *overrides)).abs().min() > 0.9
