import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import outfold
from outfold import UserError

FAST = ["model=linear", "splitter.folds=3"]


@pytest.mark.parametrize(
    "no, yes", [(-1, 1), (1, 2), ("no", "yes"), (False, True), ("false", "true"), ("Zero", "T")]
)
@pytest.mark.slow
def test_the_spelling_of_labels_changes_no_score(train, make_table, no, yes):
    frame, new = make_table(150), make_table(20, seed=1)
    plain, run = train(frame, *FAST), train(frame.assign(y=frame["y"].map({0: no, 1: yes})), *FAST)
    assert list(run.predict(new)["score"]) == list(plain.predict(new)["score"])
    assert list(run.predict(new)["prediction"]) == [
        [no, yes][code] for code in plain.predict(new)["prediction"]
    ]
    assert any(f"positive class is '{yes}'" in note for note in run.info.notes)


def test_the_positive_class_can_be_set_and_case_is_folded(train, make_table):
    frame = make_table(150)
    words = frame["y"].map({0: "Stay", 1: "Leave"})
    run = train(frame.assign(y=words.where(frame.index % 9 > 0, words.str.upper())), *FAST, positive="leave")
    assert list(run.oof["blend"]) == list(train(frame, *FAST).oof["blend"])
    assert set(run.oof["prediction"]) == {"Stay", "Leave"}


def test_blank_targets_are_left_out_and_counted(train, make_table):
    frame = make_table(100)
    run = train(frame.assign(y=frame["y"].where(frame.index >= 20)), *FAST)
    assert list(run.oof["row"]) == list(range(20, 100))
    assert list(run.oof["linear"]) == list(train(frame[20:], *FAST).oof["linear"])
    assert "20 rows with a blank target were left out." in run.info.notes


def test_rows_of_weight_zero_do_not_shape_the_model(train, make_table):
    frame = make_table(200).assign(w=np.arange(200) % 4)
    wild = frame.assign(y=frame["y"].where(frame["w"] > 0, 1), a=frame["a"].where(frame["w"] > 0, 99))
    first, second = (train(each, weight="w").predict(frame) for each in (frame, wild))
    assert first.equals(second)
    assert not first.equals(train(frame, "weights=none", weight="w").predict(frame))


def test_three_words_give_a_multiclass_run(train, make_table):
    run = train(make_table(300, "multiclass"), *FAST)
    scores = run.predict(make_table(30, seed=1))
    assert list(scores) == ["prediction", "score_high", "score_low", "score_mid"]
    assert scores.iloc[:, 1:].sum(axis=1).to_numpy() == pytest.approx(1)
    assert run.metrics["mcc"] == pytest.approx(
        reference.matthews_corrcoef(run.oof["y"], run.oof["prediction"])
    )
    assert run.metrics["log_loss"] == pytest.approx(
        reference.log_loss(run.oof["y"], run.oof.filter(like="blend_"))
    )


def test_a_few_whole_numbers_are_never_a_silent_regression(train, make_table):
    frame = make_table(210).assign(y=np.arange(210) % 7)
    with pytest.raises(UserError, match=r"dataset\.task=multiclass or dataset\.task=regression"):
        train(frame, *FAST)
    assert set(train(frame, *FAST, task="multiclass").oof["prediction"]) <= set(range(7))
    assert "mse" in train(frame, *FAST, task="regression").metrics


def test_a_transformed_target_comes_back_in_its_own_units(train, make_table):
    frame = make_table(300, "regression").eval("y = exp(y)")
    plain, logged = (
        train(frame, *FAST, "metric=rmsle", f"task.transform={each}") for each in ("none", "log1p")
    )
    assert logged.value == pytest.approx(
        reference.root_mean_squared_log_error(logged.oof["y"], logged.oof["prediction"])
    )
    assert logged.value < plain.value / 2
    assert logged.predict(frame)["prediction"].median() == pytest.approx(frame["y"].median(), rel=0.3)


def test_constant_scores_give_an_mcc_of_zero_with_a_note(train):
    run = train(pd.DataFrame({"same": 1.0, "y": np.arange(120) % 2}), "splitter.folds=3")
    assert run.metrics["mcc"] == 0
    assert "Every row gets the same label, so MCC is 0." in run.info.notes


def test_the_jane_street_layouts(make_table):
    rng, quick = np.random.default_rng(0), ["tracking=none", "engine.cores=1", *FAST]
    base = make_table(3000, "regression").assign(weight=rng.choice([0, 1, 5], 3000), day=np.arange(3000) // 6)
    gain = base.pop("y") - 10
    of_2020 = base.rename(columns={"day": "date"}).assign(ts_id=range(3000), resp=gain)
    of_2020 = of_2020.assign(**{f"resp_{number}": gain for number in range(1, 5)})
    run = outfold.train(of_2020, ["dataset=jane_street_2020", "metric=utility", *quick])
    assert run.metrics["utility_low"] > 0
    assert list(run.oof["resp"]) == list((gain[run.oof["row"]] > 0).astype(int))
    of_2024 = base.rename(columns={"day": "date_id"}).assign(time_id=0, symbol_id=np.arange(3000) % 6)
    of_2024 = of_2024.assign(**{f"responder_{number}": gain for number in range(9)})
    run = outfold.train(of_2024, ["dataset=jane_street_2024", "metric=weighted_r2", *quick])
    assert 0.7 < run.metrics["weighted_r2"] < 0.9
    assert run.metrics["rank_ic_low"] > 0.5 and {"spread", "turnover"} <= set(run.metrics)


@pytest.mark.parametrize(
    "columns, roles, message",
    [
        ({}, {"target": "Z"}, "no column 'Z'"),
        ({}, {"group": "color"}, "Did you mean 'colour'"),
        ({}, {"categorical": ["color"]}, "dataset.categorical: .* Did you mean 'colour'"),
        ({}, {"weight": "y"}, "both dataset.target and dataset.weight"),
        ({"y": 1}, {}, "only one class"),
        ({"y": np.nan}, {}, "blank in every row"),
        ({"y": np.arange(100) == 0}, {}, "'True' is missing from the training rows of fold"),
        ({"y": np.arange(100) < 9, "g": np.arange(100) // 20}, {"group": "g"}, "all in one group"),
        (
            {"w": np.arange(100) - 2},
            {"weight": "w"},
            r"negative in 2 of 100 rows, first in data row 1 \(-2\)",
        ),
        ({"w": np.where(np.arange(100) == 7, np.nan, 1)}, {"weight": "w"}, "blank in 1 of 100 rows"),
        ({"w": 0}, {"weight": "w"}, "0 in every row"),
        ({}, {"positive": "yes"}, "is not a label"),
        ({}, {"ignore": ["a", "b", "c", "d", "colour"]}, "No column is left"),
    ],
)
def test_bad_input_stops_before_training(train, make_table, tmp_path, columns, roles, message):
    with pytest.raises(UserError, match=message):
        train(make_table(100).assign(**columns), **roles)
    assert not list(tmp_path.glob("outputs/runs/*")) and not list(tmp_path.glob("outputs/cache/fit*"))


def test_labels_that_are_merged_are_named(train, make_table):
    frame = make_table(150).assign(y=np.array(["a", "a", "A", "b", "c"])[np.arange(150) % 5])
    notes = train(frame, *FAST).info.notes
    assert sum("The labels 'a' and 'A'" in note and "one class, 'a'" in note for note in notes) == 1
    with pytest.raises(UserError, match="only one class, 'a', since case"):
        train(frame[frame["y"].str.lower() == "a"], *FAST)


def test_every_default_model_trains_with_a_class_of_one_row(train, make_table):
    frame = make_table(300, "multiclass")
    frame.loc[7, "y"] = "lone"
    run = train(frame, "model=auto", "splitter.folds=2")
    assert min(run.validation.by_model.values()) > 0.3
    assert any("'lone' cannot be validated" in note and "1 of 2 folds" in note for note in run.info.notes)
    scores = run.predict(make_table(200, seed=1))
    assert "lone" not in set(scores["prediction"]) and scores["score_lone"].mean() < 0.02


def test_the_loss_and_the_transform_follow_the_metric(train, make_table):
    frame = make_table(200, "regression").eval("y = exp(y - 10)")
    frame["y"] = frame["y"].round()

    def chosen(*words):
        task = train(frame, *FAST, *words).validation.task
        return task.loss, task.transform

    assert chosen() == ("squared", "none")
    assert chosen("metric=mae") == ("absolute", "none")
    assert chosen("metric=mae", "task.loss=squared") == ("squared", "none")
    assert chosen("metric=RMSLE") == ("squared", "log1p")
    for transform in ("auto", "none"):
        run = train(frame, *FAST, "metric=rmsle", f"task.transform={transform}")
        assert run.oof["prediction"].min() == run.predict(frame)["prediction"].min() == 0
    with pytest.raises(UserError, match="rmsle needs targets from 0"):
        train(frame.eval("y = y - 5"), *FAST, "metric=rmsle")
