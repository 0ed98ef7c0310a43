import numpy as np
import pandas as pd
import pytest

import outfold

MODELS = ["lightgbm", "extra_trees", "xgboost", "forest", "linear", "mlp", "transformer", "autoencoder"]
ALL = [f"model=[{','.join(MODELS)}]", "splitter.folds=2", "model.forest.trees=20", "features=raw"]


@pytest.mark.parametrize("task, least", [("binary", 0.5), ("multiclass", 0.35), ("regression", 0.6)])
def test_every_model_learns_every_task_and_copes_with_odd_rows(train, make_table, task, least):
    run = train(make_table(500, task), *ALL, *(["metric=r2"] if task == "regression" else []))
    assert min(run.validation.by_model.values()) > least
    new = make_table(300, task, seed=1)
    assert outfold.evaluate(run.folder, new)[run.info.metric_name] > least
    odd = new.head(4).assign(colour=["purple", None, "red", "red"], a=[0, np.nan, np.inf, -1e300])
    with pytest.warns(UserWarning) as said:
        scores = outfold.predict(run.folder, odd)
    assert np.isfinite(scores.select_dtypes("number")).all(axis=None)
    assert ["2 in 'a'" in str(said[0].message), "1 in 'colour'" in str(said[1].message)] == [True, True]


def test_flipping_a_groups_labels_moves_none_of_its_out_of_fold_scores(train, make_table):
    frame = make_table(400).assign(g=np.arange(400) // 40, part=np.arange(400) // 200)
    flipped = frame.assign(y=frame["y"].where(frame["g"] != 3, 1 - frame["y"]))
    before, after = (
        train(
            each, ALL[0], ALL[2], "features=[pairs,blocks]", "features.blocks.count=2", group="g", fold="part"
        ).oof
        for each in (frame, flipped)
    )
    group = frame["g"] == 3
    pd.testing.assert_frame_equal(before.loc[group, MODELS], after.loc[group, MODELS], check_exact=True)
    assert (before.loc[~group, MODELS] != after.loc[~group, MODELS]).any().all()


def test_later_labels_move_no_earlier_prediction(train, make_table):
    frame = make_table(600).assign(t=np.arange(600) // 6)
    flipped = frame.assign(y=frame["y"].where(frame["t"] < 70, 1 - frame["y"]))
    before, after = (
        train(each, "model=[lightgbm,linear]", "splitter.folds=4", time="t", horizon=3).oof.drop(columns="y")
        for each in (frame, flipped)
    )
    # The third fold starts at time 70, so its own labels are all flipped.
    pd.testing.assert_frame_equal(before.query("fold <= 2"), after.query("fold <= 2"), check_exact=True)
    assert not before.equals(after)


def test_a_seed_repeats_exactly_and_another_differs(train, make_table):
    models = ["lightgbm", "xgboost", "forest", "mlp"]
    overrides = [f"model=[{','.join(models)}]", *ALL[1:], "model.mlp.epochs=3"]
    first, again, other = (
        train(make_table(200), *overrides, f"seeds=[{seed}]", f"cache.dir=cache{number}").oof[models]
        for number, seed in enumerate([1, 1, 2])
    )
    assert first.equals(again)
    assert (first != other).any().all()


@pytest.mark.parametrize(
    "setting", ["objective=pearson", "objective=pairwise", "scale_pos_weight=4", "stop_on=mcc"]
)
@pytest.mark.slow
def test_the_ways_to_aim_at_mcc(train, make_table, setting):
    models = ["lightgbm", "xgboost", "mlp"]
    overrides = [f"model=[{','.join(models)}]", "splitter.folds=2", "model.mlp.epochs=9"]
    plain, run = (
        train(make_table(), *overrides, *extra) for extra in ([], [f"model.{m}.{setting}" for m in models])
    )
    # Pearson's gradient ignores the margins' scale, so its first steps are too long for a strong signal.
    assert min(run.validation.by_model.values()) > (0.3 if "pearson" in setting else 0.45)
    assert (plain.oof[models] != run.oof[models]).any().all()
    if "scale_pos_weight" in setting:  # the shift that the weighting causes is taken off again
        assert run.oof[models].mean().to_numpy() == pytest.approx(run.oof["y"].mean(), abs=0.13)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
@pytest.mark.slow
def test_a_robust_loss_resists_outliers(train, make_table, loss):
    frame = make_table(600, "regression")
    frame.loc[::20, "y"] += 60
    overrides = ["model=[lightgbm,xgboost,mlp]", "splitter.folds=2", "metric=mae", "model.mlp.epochs=12"]
    squared, robust = (train(frame, *overrides, f"task.loss={each}").validation for each in ("squared", loss))
    assert all(robust.by_model[name] < squared.by_model[name] for name in robust.by_model)


@pytest.mark.parametrize("rows", [66, 40])
def test_a_network_trains_on_a_fold_of_one_batch_and_a_row_or_less(train, make_table, rows):
    settings = ["batch_size=32", "batch_norm=true", "members=1", "group_dropout=0.1", "contrastive=0.1"]
    frame = make_table(rows).assign(s=np.arange(rows) // (rows // 4 + 1), part=np.arange(rows) % 2)
    run = train(
        frame.assign(s=np.arange(rows) % 8),
        "model=mlp",
        *(f"model.mlp.{s}" for s in settings),
        slice="s",
        fold="part",
    )
    assert run.oof["mlp"].nunique() > rows / 2


def test_ordinal_probabilities_never_cross_and_blend(train, make_table):
    run = train(make_table(400, "regression"), "model=[ordinal,linear]", "splitter.folds=2", "metric=r2")
    member = run.predictor.ensembles[0].members[0]
    features = run.predictor.score(make_table(200, seed=1), False, outfold.data.schema.Repairs.none()).table
    above = member.models["ordinal"][0].probabilities(member.pipeline.transform(features))
    assert above.shape == (200, 8)
    assert (np.diff(above, axis=1) <= 0).all()
    assert run.validation.by_model["ordinal"] > 0.55


@pytest.mark.parametrize(
    "rows, columns",
    [
        (20, ["a", "b", "c", "colour"]),
        (120, ["colour"]),
        (120, ["a"]),
        (120, ["flag", "day", "empty", "text"]),
    ],
)
@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.slow
def test_the_defaults_cope_with_tiny_and_odd_tables(train, make_table, rows, columns, task):
    frame = make_table(rows, task).assign(day=pd.date_range("2024-01-01", periods=rows), empty=np.nan)
    frame = frame.assign(
        flag=(frame["a"] > 0).astype("boolean").mask(frame["c"].isna()), text=frame["b"].map("id{}".format)
    )
    run = train(
        frame[[*columns, "y"]], "model=auto", "splitter.folds=2", "model.mlp.epochs=2", "model.forest.trees=5"
    )
    assert np.isfinite(run.predict(frame)).all(axis=None)
    assert "could not be drawn" not in (run.folder / "report.html").read_text()
