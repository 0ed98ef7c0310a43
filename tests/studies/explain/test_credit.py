import pytest

from outfold.data.table import Column
from outfold.features.pipeline import Pipeline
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
        ("volume lag 3", "lag 3", {"volume lag": 1}),
        ("PCA 2", "sklearn", {"PCA 2": 1}),
    ],
)
def test_features_are_traced_to_their_columns(name, kind, sources):
    assert dict(sources_of([Column(name, "", kind)], Pipeline(()), INPUTS)[0]) == sources
