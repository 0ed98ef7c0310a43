import pandas as pd

from outfold.data.files import read_table
from outfold.data.notes import merge_alike


def test_sixteen_columns_with_a_marker_for_blanks_make_one_note_that_names_them_all():
    frame = pd.DataFrame({f"w{at}": ["x", "y", "NA" if at % 2 else "n/a"] for at in range(16)})
    (note,) = read_table(frame).notes
    assert "dataset.categorical" in note and "Likewise for 15 more" in note
    assert all(f"'{name}'" in note for name in frame)


def test_kinds_stay_apart_and_in_order():
    skipped = [f"data/{year}.csv: {year - 2000} rows were skipped." for year in (2021, 2022, 2023)]
    pair = ["The run's column 'a' is odd.", "The run's column 'b' is odd."]
    figures = ["Fold 1 is small.", "Fold 2 is small.", "Fold 3 is small."]
    assert merge_alike([skipped[0], *pair, *skipped, *figures]) == [
        "data/2021.csv: 21 rows were skipped. Likewise for 2 more: data/2022.csv, data/2023.csv.",
        *pair,
        *figures,
    ]
