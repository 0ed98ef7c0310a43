import pytest

from outfold.data.table import Column
from outfold.features.pipeline import Pipeline
from outfold.forecast.arrays import array_column
from outfold.studies.explain.credit import sources_of

INPUTS = ["a", "a b", "price / kg", "day"]


@pytest.mark.parametrize(
    ("name", "kind", "sources"),
    [
        ("a b residual", "residual", {"a b": 1}),
        ("day weekday slice mean", "slice mean", {"day": 1}),
        ("price / kg rank", "rank", {"price / kg": 1}),
        ("price / kg − a", "pair", {"price / kg": 0.5, "a": 0.5}),
        ("a × a residual", "term", {"a": 1}),
        ("PCA 2", "sklearn", {"PCA 2": 1}),
    ],
)
def test_features_are_traced_to_their_columns(name, kind, sources):
    assert dict(sources_of([Column(name, "", kind)], Pipeline(()), INPUTS)[0]) == sources


def test_a_sequence_is_credited_as_one():
    lags = [array_column("window", "volume lag", offset, "window") for offset in (0, -3)]
    assert sources_of(lags, Pipeline(()), INPUTS) == [(("volume lag", 1),)] * 2
