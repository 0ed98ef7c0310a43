from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.data.free_text import is_free_text
from outfold.numerics.ngrams import BUCKETS, count_ngrams
from outfold.numerics.sparse_ridge import sparse_ridge

SCORE = "note (text score)"


def notes(rows, seed=0, signal=True):
    """Sentences of made-up words, of which one says the label nine times in ten."""
    rng = np.random.default_rng(seed)
    words = ["".join(each) for each in np.random.default_rng(0).choice(list("abcdefghij"), (300, 5))]
    y = rng.integers(2, size=rows)
    said = np.where(rng.random(rows) < 0.9, y, 1 - y) if signal else rng.integers(2, size=rows)
    text = [" ".join([*rng.choice(words, 6), ["awful", "lovely"][each]]) for each in said]
    return pd.DataFrame({"note": text, "y": y})


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (notes(200)["note"], True),
        (["".join(chr(0x4E00 + (row * at) % 500) for at in range(1, 12)) for row in range(200)], True),
        ([f"{row:04}-ABCDE" for row in range(200)], False),
        ([f"AB {row} 17" for row in range(200)], False),
        ([f"user{row}@example.org" for row in range(200)], False),
        (["Bank transfer (automatic)", "Mailed check", None] * 100, False),
    ],
    ids=["words", "chinese", "ids", "spaced ids", "addresses", "categories"],
)
def test_text_is_told_from_ids_and_categories(values, expected):
    assert is_free_text(pd.Series(values)) == expected


def test_ngrams_are_counted_as_scikit_learn_counts_them():
    texts = ["The cat, the CAT and 2 dogs", "", "naïve  café\nnaïve café", "a"]
    counts, padded = count_ngrams(texts), [f" {' '.join(text.split())} " for text in texts]
    words = CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2)).build_analyzer()
    characters = CountVectorizer(analyzer="char", ngram_range=(2, 5)).build_analyzer()
    for row, text in enumerate(padded):
        found = counts[[row]]
        assert sorted(found.data[found.indices < BUCKETS // 2]) == sorted(Counter(words(text)).values())
        if text.strip():
            assert sorted(found.data[found.indices >= BUCKETS // 2]) == sorted(
                Counter(characters(text)).values()
            )
        assert (count_ngrams([texts[row]]) != found).nnz == 0  # whatever its neighbours


def test_each_ridge_problem_is_solved_as_scikit_learn_solves_it():
    rng = np.random.default_rng(0)
    x = sparse.csr_array(rng.random((80, 30)) * (rng.random((80, 30)) < 0.2))
    y, weight = rng.normal(3, 1, (80, 3)), rng.integers(3, size=(80, 3)).astype(float)
    coefficients, intercepts = sparse_ridge(x, y, weight, 2.0)
    for at in range(3):
        expected = Ridge(2.0).fit(x.toarray(), y[:, at], weight[:, at]).predict(x.toarray())
        assert x @ coefficients[:, at] + intercepts[at] == pytest.approx(expected, abs=0.03)


def test_a_column_of_text_is_learned_saved_and_explained(train):
    frame, new = notes(500).assign(x=np.arange(500) % 7), notes(300, seed=1).assign(x=0)
    frame.loc[::50, "note"], new.loc[0, "note"] = None, None
    run = outfold.load(train(frame, "splitter.folds=3").folder)
    scores = run.predict(new)
    assert (scores["prediction"] == new["y"]).mean() > 0.85
    assert run.predict(new[5:6].assign(note=new["note"].str.upper()))["score"].item() == scores["score"][5]
    assert outfold.explain(run, frame=frame).summary.index[0] == "note"


@pytest.mark.parametrize("roles", [[], ["dataset.group=g"], ["dataset.time=g", "dataset.horizon=2"]], ids=str)
def test_no_label_reaches_the_score_of_a_row_that_could_not_know_it(roles):
    frame, rows = notes(300).assign(g=np.arange(300) // 10), np.arange(300)
    config = compose(
        "train", ["dataset=file", "dataset.target=y", "model=linear", "features=text", *roles]
    ).config
    dataset = build_experiment(config, load_dataset(config, frame)).dataset
    targets, changed = dataset.weighted_targets(rows), rows[150:160] if roles else rows[150:151]

    def scores(y):
        features = dataset.pipeline.fit_transform(dataset.table, replace(targets, y=y), rows)[1]
        return features.values[:, features.names.index(SCORE)]

    before, after = (
        scores(targets.y),
        scores(np.where(np.isin(rows, changed)[:, None], 1 - targets.y, targets.y)),
    )
    blind = rows[:180] if "dataset.time=g" in roles else changed
    assert after[blind] == pytest.approx(before[blind], abs=1e-4, nan_ok=True)
    assert np.abs(after - before)[200:].max() > 0.005


def test_repeated_texts_do_not_flatter_the_score(train):
    frame = pd.concat([notes(250, signal=False)] * 2).sample(frac=1, random_state=0)
    frame = pd.concat([frame, notes(100, seed=2, signal=False)])
    assert abs(train(frame, "model=linear", "splitter.folds=3").metrics["mcc"]) < 0.2
