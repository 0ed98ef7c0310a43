from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from outfold import UserError
from outfold.data.files import ColumnFormat, read_table
from outfold.data.frames import as_column, as_frame

COLUMNS = {
    "id": [2**62 + 1, None, 2**62 + 3],
    "x": [0.5, None, 2.0],
    "word": ["a", None, "b"],
    "flag": [True, None, False],
    "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
}
TABLES = {
    "polars": pl.DataFrame(COLUMNS),
    "categories": pl.DataFrame(COLUMNS).cast({"word": pl.Categorical}),
    "lazy": pl.LazyFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
    "batch": pa.record_batch(COLUMNS),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_in_memory_is_read_as_its_parquet_file_is(kind):
    pl.DataFrame(COLUMNS).write_parquet("table.parquet")
    loaded, expected = read_table(as_frame(TABLES[kind])), read_table("table.parquet")
    pd.testing.assert_frame_equal(loaded.frame, expected.frame)
    assert loaded.frame["id"][2] == 2**62 + 3 and loaded.formats == expected.formats


def test_the_index_that_arrow_keeps_for_pandas_is_no_feature():
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0]}, index=[7, 3, 5])
    pd.testing.assert_frame_equal(as_frame(pa.Table.from_pandas(frame)), frame)


def test_an_array_takes_the_names_of_as_many_inputs_and_records_keep_their_own():
    assert list(as_frame(np.eye(2), ["a", "b"])) == ["a", "b"]
    assert list(as_frame(np.eye(3), ["a", "b"])) == [0, 1, 2]
    assert list(as_frame(np.zeros(2, [("b", float), ("a", int)]), ["a", "b"])) == ["b", "a"]
    assert list(as_frame([{"b": 1, "a": 2}], ["a", "b"])) == ["b", "a"]


@pytest.mark.parametrize(
    "table",
    [np.zeros(3), np.zeros((2, 2, 2)), sparse.eye(3), pl.Series([1]), pd.Series([1]), [[1], [1, 2]], 5],
)
def test_what_is_no_table_is_refused(table):
    with pytest.raises(UserError, match="is not a table"):
        as_frame(table)


@pytest.mark.parametrize(
    "make", [list, np.array, pd.Series, pl.Series, pa.array, pd.Categorical, pd.DataFrame, np.vstack]
)
def test_values_of_any_library_are_matched_by_position(make):
    assert as_column(make([4, 5]), pd.Index(["p", "q"]), "y").to_dict() == {"p": 4, "q": 5}


@pytest.mark.parametrize(
    ("values", "message"),
    [([1], "1 values"), (np.eye(2), "2 columns"), (pd.Series([1, 2], ["q", "p"]), "another order")],
)
def test_values_that_do_not_match_the_rows_are_refused(values, message):
    with pytest.raises(UserError, match=message):
        as_column(values, pd.Index(["p", "q"]), "y")


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_one_row_of_text_is_read_as_it_is_among_many(dtype, declared):
    cells = ["plain", "two words", " padded", "tab\t", "NA", "", "3.0", "e\u0301", "\x1f", None]
    frame = pd.DataFrame({"word": pd.Series(cells * 30, dtype=dtype)})
    like = {"word": ColumnFormat("text", declared=declared)}
    together = read_table(frame, like=like).frame["word"]
    alone = [read_table(frame.iloc[[at]], like=like).frame["word"] for at in range(len(cells))]
    assert pd.concat(alone).tolist() == together[: len(cells)].tolist()
    assert {each.dtype for each in alone} == {together.dtype}
