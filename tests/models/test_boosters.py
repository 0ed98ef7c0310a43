import numpy as np
import pandas as pd
import pytest

from outfold.config.composing import compose
from outfold.config.objects import build
from outfold.data.table import Column, Features, Targets
from outfold.errors import UserError
from outfold.metrics.metric import Truth
from outfold.models.column_settings import by_name, by_position, made_from
from outfold.models.model import FoldData, StoppingSplit

TWO_FOLDS = "splitter.folds=2"


def fitted(name, settings, task="regression"):
    """A model, and the largest gap between its saved form's scores and those that it was validated by."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(600, 3)), rng.integers(8, size=600)]).astype("f4")
    y = x[:, 0] + x[:, 3] % 2 + rng.normal(0, 0.5, 600)
    y = (y > 0.5) * 1.0 if task == "binary" else y
    x[::9, 0] = np.nan
    features = Features(x, (*(Column(name, name) for name in "abc"), Column("d", "d", categories=8)))
    loss = "log" if task == "binary" else "squared"
    targets = Targets(task, loss, y[:, None].astype("f4"), np.ones((600, 1), "f4"), Truth(y))
    words = [f"model={name}", *(f"model.{name}.{each}" for each in ["rounds=150", *settings.split()])]
    model = build(compose("train", words).config["model"][name], name)
    model.check(targets)
    train, evaluated = np.arange(400), np.arange(400, 600)
    parts = (part.take(rows) for rows in (train, evaluated) for part in (features, targets))
    trace = model.fit(FoldData(*parts, (StoppingSplit(evaluated - 400, evaluated - 400),)), seed=0)
    return model, trace, np.abs(model.predict(features.take(evaluated)) - trace.eval_output).max()


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize(
    "name, settings",
    [
        ("lightgbm", "linear_tree=true"),
        ("lightgbm", "boosting=goss bagging_fraction=1"),
        ("lightgbm", "boost_from_average=false zero_as_missing=true path_smooth=3 sigmoid=1"),
        ("lightgbm", "use_missing=false is_unbalance=true max_delta_step=0.5"),
        ("lightgbm", "min_gain_to_split=1e9"),
        ("xgboost", "num_parallel_tree=2 base_score=0.3"),
        ("xgboost", "tree_method=approx"),
    ],
)
def test_the_saved_booster_gives_the_validated_scores(name, settings, task):
    assert fitted(name, settings, task)[2] < 1e-5


def test_rounds_without_a_split_do_not_shift_the_saved_round():
    settings = "feature_fraction=0.25 min_gain_to_split=1.5 learning_rate=0.3 bagging_fraction=0.5"
    model, trace, gap = fitted("lightgbm", settings)
    assert model.booster_.count(b"\nTree=") < trace.rounds[0]
    assert gap < 1e-5


@pytest.mark.parametrize(
    "name, settings, fix",
    [
        ("lightgbm", "boosting=rf", "model=forest"),
        ("lightgbm", "boosting_type=random_forest", "model=forest"),
        ("lightgbm", "reg_sqrt=true", "task.transform=sqrt"),
        ("lightgbm", "sigmoid=2", "learning_rate"),
        ("xgboost", "booster=gblinear", "model=linear"),
        ("xgboost", "tree_method=exact", "categorical"),
    ],
)
def test_a_setting_that_cannot_be_saved_as_validated_is_refused(name, settings, fix):
    with pytest.raises(UserError, match=fix):
        fitted(name, settings)


def test_xgboosts_exact_method_trains_on_numbers(train, make_table):
    frame = make_table().drop(columns="colour")
    assert train(frame, "model=xgboost", "model.xgboost.tree_method=exact", TWO_FOLDS).metrics["mcc"] > 0.5


@pytest.mark.parametrize(
    "rows, levels, features",
    [(3000, 200, "auto"), (3000, 200, "raw"), (300, 6, "auto"), (300, 6, "prune"), (1500, 100, "prune")],
)
def test_a_category_that_decides_the_target_is_split_on(train, rows, levels, features):
    rng = np.random.default_rng(0)
    level = rng.integers(levels, size=rows)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "kind": [f"k{at}" for at in level], "y": level % 2})
    models = ["lightgbm", "extra_trees"]
    settings = [f"model.{name}.rounds=120" for name in models]
    run = train(frame, "model=[lightgbm,extra_trees]", f"features={features}", "splitter.folds=4", *settings)
    assert min(run.validation.by_model.values()) > 0.95


@pytest.mark.parametrize("name, key", [("lightgbm", "mc"), ("xgboost", "monotone_constraints")])
def test_a_monotone_constraint_holds_for_its_column_whatever_the_steps_do(train, name, key):
    rng = np.random.default_rng(0)
    price, other = rng.normal(size=(2, 600))
    cost = price + rng.normal(0, 0.3, 600)
    frame = pd.DataFrame(
        {"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=600), "D")}
    )
    frame = frame.assign(same=1, other=other, **{"unit price": price}, cost=cost)
    frame["y"] = 3 * np.sin(5 * (price - cost)) + price - 2 * other
    settings = [f"model.{name}.{key}=[['unit price',1]]", f"model.{name}.rounds=60"]
    run = train(frame, f"model={name}", "features=[pairs,ranks]", TWO_FOLDS, *settings)
    assert any(step.pairs_ for step in run.predictor.ensembles[0].members[0].pipeline.steps[1:2])

    def steps_along(column):
        grid = frame.loc[[0] * 60].assign(**{column: np.linspace(-2, 2, 60)})
        return np.diff(run.predict(grid.drop(columns="y"))["prediction"])

    assert steps_along("unit price").min() >= 0 < steps_along("unit price").sum()
    assert steps_along("other").sum() < -3


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_interaction_constraints_go_by_name(train, make_table, name):
    frame = make_table(300, "regression").eval("y = a * b + d")[["c", "a", "b", "d", "y"]].assign(c=0)
    settings = [f"model.{name}.interaction_constraints=[[a,d],[b,c]]", f"model.{name}.rounds=30"]
    run = train(frame, f"model={name}", TWO_FOLDS, *settings)
    corners = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "c": 0, "d": 0})
    assert run.predict(corners)["prediction"] @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-5)


COLUMNS = [Column("a", "a"), Column("b", "b"), Column("shop", "shop", categories=3)]


@pytest.mark.parametrize("given", [{"B": -1}, [["b", -1]], [0, -1, 0], "(0,-1)"])
def test_every_form_of_a_setting_reaches_its_column(given):
    named = by_name("monotone_constraints", given, COLUMNS)
    assert by_position("monotone_constraints", named, [COLUMNS[1], Column("new", "new")], 0) == [-1, 0]


@pytest.mark.parametrize(
    "given, message",
    [
        ({"aa": 1}, "Did you mean 'a'"),
        ({"shop": 1}, "no order"),
        ({"a": 2}, "1 for rising"),
        ([0, 1], "by position"),
    ],
)
def test_a_setting_that_names_no_column_clearly_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        by_name("monotone_constraints", given, [*COLUMNS, Column("day", "day"), Column("day month", "day")])


def test_derived_features_are_traced_through_blocks_and_pairs():
    columns = [
        *(Column(name, "block 1") for name in "ab"),
        *(Column(name, "c") for name in ("c", "c month")),
        Column("b residual", "block 1", "residual"),
        Column("c − b residual", "c", "pair"),
        Column("c rank", "c", "rank"),
    ]
    assert made_from({"a"}, columns) == [4, 5]
    assert made_from({"c"}, columns) == [3, 5, 6]


@pytest.mark.parametrize(
    "setting",
    [
        "feature_contri={a:0}",
        "cegb_penalty_feature_lazy={a:1e6}",
        "cegb_penalty_feature_coupled={a:1e9}",
        "max_bin_by_feature={a:2}",
    ],
)
def test_lightgbms_other_settings_by_column_hold_back_the_named_one(train, make_table, setting):
    frame = make_table(300, "regression").assign(same=0)[["same", "b", "a", "y"]]
    run = train(frame, "features=raw", TWO_FOLDS, "model.lightgbm.rounds=30", f"model.lightgbm.{setting}")
    values = {name: run.predict(frame.assign(**{name: 0.5}))["prediction"].nunique() for name in ("a", "b")}
    assert (
        values["b"] <= 3 < values["a"]
    )  # with b fixed, a moves the two fold models by one step each at most
