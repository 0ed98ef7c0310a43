import csv

import pandas as pd
import pytest

from outfold.data.files import write_table
from outfold.errors import UserError

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\r=1"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_of_a_csv_is_a_formula(tmp_path, dtype, separator):
    write_table([pd.DataFrame({"=name": pd.Series(FORMULAS, dtype=dtype)})], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    assert len(rows) == len(FORMULAS) + 1
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_numbers_and_plain_text_are_untouched(tmp_path):
    frame = pd.DataFrame({"id": ["007", "血糖", None], "label": ["-1", "+1", "-"], "x": [-0.5, 2.0, None]})
    write_table([frame[:1], frame[1:]], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8") == "id,label,x\n007,-1,-0.5\n血糖,+1,2.0\n,-,\n"


def test_parquet_is_intact_even_after_a_blank_first_batch(tmp_path):
    batches = [pd.DataFrame({"id": [None]}), pd.DataFrame({"id": pd.Categorical(FORMULAS)})]
    write_table(batches, tmp_path / "new" / "out.parquet")
    ids = pd.read_parquet(tmp_path / "new" / "out.parquet")["id"]
    assert pd.isna(ids[0])
    assert ids[1:].tolist() == FORMULAS


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("failure", [UserError, KeyboardInterrupt])
def test_an_existing_file_survives_a_failure(tmp_path, name, failure):
    def batches():
        yield pd.DataFrame({"x": [1]})
        raise failure

    (tmp_path / name).write_text("before")
    with pytest.raises(failure):
        write_table(batches(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


@pytest.mark.parametrize("name", ["out.xlsx", "file/out.csv"])
def test_a_bad_path_is_refused_before_any_work(tmp_path, name):
    (tmp_path / "file").touch()
    batches = iter([pd.DataFrame({"x": [1]})])
    with pytest.raises(UserError, match="Cannot write"):
        write_table(batches, tmp_path / name)
    assert len(list(batches)) == 1
