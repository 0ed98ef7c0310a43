import numpy as np
import pandas as pd
import pytest

from outfold.config.composing import compose
from outfold.data.schema import Repairs
from outfold.datasets.exchange import simulate_exchange
from outfold.errors import UserError
from outfold.studies.explain.explain import explain

SCRIPT = "<script>alert(1)</script>"
TWO_FOLDS, RAW = "splitter.folds=2", "features=raw"


def explained(run, *words, source=None, frame=None):
    return explain(run, compose("explain", words).config, lambda note: None, source, frame)[0]


def contributions(values):
    return values.iloc[:, values.columns.get_loc("output") + 1 :]


def assert_adds_up(values, tolerance=1e-4):
    assert np.abs(values["base"] + contributions(values).sum(axis=1) - values["output"]).max() < tolerance


@pytest.mark.filterwarnings("ignore:::shap")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("model", ["lightgbm", "xgboost"])
def test_tree_values_equal_the_shap_packages(make_table, train, model, task):
    import shap
    import xgboost

    run = train(make_table(300, task), f"model={model}", RAW, TWO_FOLDS, "refit=true")
    new = make_table(40, task, seed=1)
    new.loc[:3, "colour"] = [None, "mauve", None, "mauve"]
    output = 2 if task == "multiclass" else 0
    outcome = [f"outcome={run.validation.task.labels[output]}"] if output else []
    ours = explained(run, *outcome, source=new).values

    member = run.predictor.ensembles[0].members[0]
    fitted = member.models[model][0]
    features = member.pipeline.transform(run.predictor.schema.encode(new, Repairs.none()))
    rows = features.values
    if model == "xgboost":
        rows = xgboost.DMatrix(rows, feature_types=list("qqqqc"), enable_categorical=True)
    theirs = shap.TreeExplainer(fitted._booster).shap_values(rows).reshape(40, 5, -1)[:, :, output]
    assert np.abs(ours[features.names] - fitted.link_.scale * theirs).to_numpy().max() < 1e-5
    assert_adds_up(ours)
    if task != "multiclass":
        squashed = 1 / (1 + np.exp(-ours["output"])) if task == "binary" else ours["output"]
        assert squashed.to_numpy() == pytest.approx(fitted.predict(features)[:, 0], abs=1e-4)


@pytest.mark.parametrize("background", ["sample", "stratified", "mean"])
def test_the_blend_adds_up_to_the_score_that_predict_gives(make_table, train, background):
    frame, new = make_table(300), make_table(12, seed=1)
    run = train(frame, "model=[lightgbm,linear]", TWO_FOLDS)
    explanation = explained(run, f"background.kind={background}", source=new, frame=frame)
    assert explanation.values["output"].to_numpy() == pytest.approx(run.predict(new)["score"], abs=1e-6)
    assert_adds_up(explanation.values)
    assert explanation.summary.index[0] == "a" and contributions(explanation.errors)["a"].gt(0).all()


def test_each_row_is_explained_by_the_fold_that_did_not_see_it(make_table, train):
    frame = make_table(200, "regression")
    frame.loc[::9, "y"] = np.nan
    run = train(frame, "model=forest", "model.forest.trees=10", "splitter.folds=3")
    values = explained(run, "rows=all", "background.rows=2", frame=frame).values
    assert values[["row", "fold"]].to_numpy().tolist() == run.oof[["row", "fold"]].to_numpy().tolist()
    assert values["output"].to_numpy() == pytest.approx(run.oof["forest"], abs=1e-4)


def test_derived_features_are_credited_to_the_users_columns(make_table, train):
    frame = make_table(400).assign(moment=np.arange(400) // 10)
    frame = frame.assign(twin=frame["a"] + frame["d"] / 4, when=pd.date_range("2020-01-01", periods=400))
    run = train(frame, "features=[blocks,slices]", "features.blocks.count=4", TWO_FOLDS, slice="moment")
    merged, apart = (explained(run, f"derived={how}", frame=frame) for how in ("merged", "apart"))
    untraced = ["slice spread"]  # it is made from all the columns
    assert list(contributions(merged.values)) == ["a", "b", "c", "d", "colour", "twin", "when", *untraced]
    assert "block 1 mean" in apart.values
    assert_adds_up(merged.values)
    assert_adds_up(apart.values)
    assert merged.summary.at["a", "block"] == merged.summary.at["twin", "block"]
    assert merged.by_block.sum(axis=1).to_numpy() == pytest.approx(contributions(merged.values).sum(axis=1))


@pytest.mark.slow
def test_a_leak_dominates_and_real_signal_is_not_flagged(make_table, train):
    frame = make_table(600, "regression")
    frame = frame.assign(twin=frame["a"] + frame["d"] / 5)
    clean = explained(train(frame, RAW, TWO_FOLDS), frame=frame)
    assert not any(name in flag for flag in clean.flags for name in ("'a'", "'b'", "'colour'"))
    assert (
        clean.summary.at["a", "block"] == clean.summary.at["twin", "block"] != clean.summary.at["b", "block"]
    )
    leaky = frame.assign(later=frame["y"] + frame["d"] / 5)
    assert "'later' dominates" in explained(train(leaky, RAW, TWO_FOLDS), frame=leaky).flags[0]


@pytest.mark.filterwarnings("ignore:.postcode. is a feature")
def test_a_memorised_column_is_flagged_as_overfitted(make_table, train):
    frame = make_table(800, "regression")[["a", "b", "y"]].assign(shop=np.arange(800) // 40)
    offsets = np.random.default_rng(0).normal(0, 1.2, 20)
    frame = frame.assign(y=frame["y"] + offsets[frame["shop"]], postcode=frame["shop"] * 7 % 20)
    (flag,) = explained(train(frame, RAW, "splitter.folds=4", group="shop"), frame=frame).flags
    assert "gains from 'postcode' on training rows" in flag


def test_command_writes_values_and_a_page_under_the_users_names(make_table, train, cli):
    frame = make_table(300).rename(columns={"a": "成交量", "b": SCRIPT, "c": "base"})
    frame.assign(ref=[f"=1+{n}" for n in range(300)]).to_csv("my.csv", index=False)
    run = train("my.csv", TWO_FOLDS, id="ref")
    printed = cli("explain", f"run={run.folder}", "model=lightgbm", "rows=20", "row=1")
    values = pd.read_parquet(run.folder / "explain/lightgbm/values.parquet")
    assert list(values) == [
        "row",
        "fold",
        "ref",
        "base",
        "output",
        "成交量",
        SCRIPT,
        "base (input)",
        "d",
        "colour",
    ]
    assert len(values) == 20 and values.set_index("row").at[1, "ref"] == "=1+1" and "成交量" in printed
    html = (run.folder / "explain/lightgbm/explain.html").read_text("utf-8")
    assert "<h3>Row 1</h3>" in html and "成交量" in html and "<script" not in html

    book = pd.read_csv("my.csv").head(3).drop(columns="y").assign(position=[2, -1, 1])
    book.to_csv("book.csv", index=False)
    cli("explain", f"run={run.folder}", "input=book.csv", "portfolio=position", "output=book")
    values, summary = (pd.read_parquet(f"book/{name}.parquet") for name in ("values", "summary"))
    exposure = summary.set_index("column").at["成交量", "exposure"]
    assert exposure == pytest.approx(values["成交量"] @ np.array([2, -1, 1]) / 4)


def test_mistakes_name_the_key_and_the_fix(make_table, train):
    frame = make_table(150, "multiclass")
    run = train(frame, "model=linear", TWO_FOLDS)
    for word, message in {
        "of=liner": "Did you mean 'linear'",
        "outcome=hihg": "Did you mean 'high'",
        "method=tree": "method=permutation",
        "row=150": "row=150 is not among",
        "rows=0": "rows is 0",
        "rows=some": "must be a whole number or auto or all",
        "background=mean": "background.kind=mean",
        "background.rows=1": "needs 2 or more",
        "portfolio=colour": "must hold finite numbers",
        "portfolio=size": "no column 'size'",
    }.items():
        with pytest.raises(UserError, match=message):
            explained(run, word, frame=frame)
    with pytest.raises(UserError, match="trained on a DataFrame"):
        explained(run)


def test_a_blend_of_runs_with_different_columns(make_table, train, cli, tmp_path):
    make_table(200).to_csv("my.csv", index=False)
    first, second = train("my.csv", TWO_FOLDS, ignore=["b"]), train("my.csv", "model=linear", TWO_FOLDS)
    cli("blend", f"runs=[{first.folder},{second.folder}]", "tracking=none", "hydra.run.dir=both")
    assert "could not be drawn" not in (tmp_path / "both/report.html").read_text("utf-8")
    for model in ("blend", "linear"):
        cli("explain", "run=both", f"of={model}", "rows=10")
        assert_adds_up(values := pd.read_parquet(f"both/explain/{model}/values.parquet"))
        assert values["b"].abs().mean() > 0.01


def test_forecasters(train):
    frame = simulate_exchange(years=1, double_peaks=0.4, seed=0)
    frame = frame[frame["product"] == frame["product"].iloc[0]].reset_index(drop=True)
    words = ["experiment=futures", "dataset=file", "model=[last,lightgbm]", "model.lightgbm.rounds=12"]
    roles = {"time": "date", "series": "contract", "expiry": "expiry", "product": "product", "horizon": 2}
    run = train(
        frame,
        *words,
        "features=[futures,prune]",
        "features.prune.rounds=10",
        TWO_FOLDS,
        target=["volume", "open_interest"],
        **roles,
    )
    assert "repeating the last value" in (run.folder / "report.html").read_text("utf-8")
    forecast = run.predict(frame, in_sample=True).query("target == 'open_interest' and step == 2")["forecast"]
    blend = explained(run, "outcome=open_interest_2", "background.rows=2", source=frame, frame=frame).values
    assert blend["output"].to_numpy() == pytest.approx(forecast, rel=1e-4)
    assert_adds_up(blend, tolerance=1e-5 * forecast.max())

    exact, sampled = (
        explained(run, "of=lightgbm", "outcome=open_interest_2", "rows=6", *more, frame=frame).values
        for more in ([], ["method=permutation", "background.rows=2"])
    )
    assert_adds_up(exact)
    moved_exactly, moved = (set(each.columns[each.any()]) for each in map(contributions, (exact, sampled)))
    assert len(moved) > 3 and moved <= moved_exactly
