import dataclasses
import datetime as dt
import gzip
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from outfold.data.files import ColumnFormat, ReadOptions, find_column, read_batches, read_table
from outfold.errors import UserError

CLEAN = "day,city,price,count\n2024-01-02,Paris,1250.5,3\n2024-01-15,Köln,-980.25,12000\n2024-02-03,Oslo,,7\n"
EXPECTED = pd.DataFrame(
    {
        "day": np.array(["2024-01-02", "2024-01-15", "2024-02-03"], "datetime64[ns]"),
        "city": ["Paris", "Köln", "Oslo"],
        "price": [1250.5, -980.25, np.nan],
        "count": [3, 12000, 7],
    }
)
NUMBER, TEXT, DATE = ColumnFormat("number"), ColumnFormat("text"), ColumnFormat("date")


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def column(save):
    """Reads cells as the column x of a semicolon file."""

    def column(cells, like=None, **options):
        path = save("n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)))
        return read_table(path, ReadOptions(**options), like and {"x": like}).frame["x"]

    return column


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "padded pipes": CLEAN.replace(",", "  | ").replace("\n", " |\n"),
    "separator after the data only": CLEAN.replace("\n", ",\n").replace("count,", "count"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("12000", "12.000"),
    "thousands": CLEAN.replace("1250.5", '"1,250.50"').replace("12000", '"12,000"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no bom": ("\n" + CLEAN).encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed letters": CLEAN.replace("ö", "o\u0308"),
    "blank marker": CLEAN.replace(",,", ",#N/A,"),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_file_saved_another_way_is_the_same_table(save, name):
    assert_frame_equal(read_table(save(SAME_TABLE[name])).frame, EXPECTED)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Sales\n\nMade:,2024\n" + CLEAN, "2 rows above the header"),
        ("Sales,,,\nMade:,2024,,\n,,,\n" + CLEAN, "2 rows above the header"),
        ('"Sales\nby day"\n' + CLEAN, "1 row above the header"),
        (CLEAN.replace("3\n", "3\n\n\n"), "2 rows with no values"),
        (CLEAN.replace("3\n", "3\n, ,,\n  \n"), "2 rows with only empty cells"),
        (CLEAN.replace("3\n", "3\nday,city,price,count\n"), "1 row equal to the header"),
        (CLEAN + "Total,,270.25,12010\n", "marked 'Total'"),
        (CLEAN + "Source: the shop\n", "Source: the shop"),
    ],
)
def test_rows_that_are_not_data_are_skipped_with_a_note(save, content, note):
    loaded = read_table(save(content))
    assert_frame_equal(loaded.frame, EXPECTED)
    assert note in " ".join(loaded.notes)


def test_a_clean_file_has_no_notes_even_with_line_breaks_in_cells(save):
    loaded = read_table(save('"a\nb",c\n"one\n\ntwo",1\nthree,2\n'))
    assert loaded.frame.to_dict("list") == {"a\nb": ["one\n\ntwo", "three"], "c": [1, 2]}
    assert loaded.notes == []


def test_every_format_gives_the_same_table(save, tmp_path):
    EXPECTED.set_index("day").to_parquet(tmp_path / "t.parquet")
    EXPECTED.to_feather(tmp_path / "t.feather")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Cover": ["page"]}).to_excel(book, sheet_name="About", index=False)
        EXPECTED.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    save(gzip.compress(CLEAN.encode()), "t.csv.gz")
    save(CLEAN, "t[1] a=b.csv")
    save("other\n1\n", "t1 a=b.csv")
    for name in ("t.parquet", "t.feather", "t.xlsx", "t.csv.gz", "t[1] a=b.csv"):
        assert_frame_equal(read_table(tmp_path / name).frame, EXPECTED, check_like=True)
    assert list(read_table(tmp_path / "t.xlsx", ReadOptions(sheet="about")).frame) == ["Cover"]
    with pytest.raises(UserError, match="Did you mean 'Data'"):
        read_table(tmp_path / "t.xlsx", ReadOptions(sheet="Dta"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_no_part_of_the_first_cell(save, encoding):
    path = save('\ufeff"x\ny",n\nz,2\n'.encode(encoding))
    assert read_table(path, ReadOptions(encoding)).frame.to_dict("list") == {"x\ny": ["z"], "n": [2]}


def test_an_encoding_is_found_from_a_late_line_and_can_be_overruled(save):
    for encoding in ("utf-8", "cp1252"):
        path = save(("n,x\n" + "1,a\n" * 300_000 + "2,café crème\n").encode(encoding))
        assert read_table(path).frame["x"].iloc[-1] == "café crème"
    path = save(("n,x\n" + "1,a\n" * 1_000 + "2,天门冬氨酸氨基转换酶和血糖\n").encode("gbk"))
    assert read_table(path).frame["x"].iloc[-1] == "天门冬氨酸氨基转换酶和血糖"
    path = save("n,x\n1,Łódź\n".encode("cp1250"))
    assert read_table(path, ReadOptions(encoding="cp1250")).frame["x"][0] == "Łódź"


@pytest.mark.parametrize(
    ("content", "header", "first"),
    [
        ("a;b\n1,5;2,5\n3,1;4,2\n", ["a", "b"], [1.5, 2.5]),
        ("x\n1,5\n2,5\n", ["x"], [1.5]),
        (",a,b\n0,x,y\n1,z,w\n", ["unnamed_1", "a", "b"], [0, "x", "y"]),
        ("a,,c,,e\n1,2,3,4,5\n", ["a", "unnamed_2", "c", "unnamed_4", "e"], [1, 2, 3, 4, 5]),
        ("a,b,c\n1,2,3\n4,5\n6,7\n", ["a", "b", "c"], [1, 2, 3]),
        ('a, b\n1, "x,y"\n', ["a", "b"], [1, "x,y"]),
        ('a,b\n1,5" pipe\n', ["a", "b"], [1, '5" pipe']),
    ],
)
def test_layouts(save, content, header, first):
    frame = read_table(save(content)).frame
    assert (list(frame), frame.iloc[0].tolist()) == (header, first)
    assert len(frame) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("a,b,a\n1,2,3\n", "t.csv", {}, "2 columns named 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv", {}, "line 3.*more cells"),
        ("a,b\n1,2\n3,4,5\n6,7,8\n9,1,2\n", "t.csv", {}, "line 3.*more cells"),
        ('a,b\n1,2\n3,"x\n4,5\n', "t.csv", {}, "quote"),
        ('a,b\n1,2\n3,"x', "t.csv", {}, "line 3.*quote"),
        ("\n \n", "t.csv", {}, "is empty"),
        (CLEAN, "t.parquet", {}, "cannot be read"),
        (CLEAN, "t.xlsx", {}, "cannot be read"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "t.csv.gz", {}, "cannot be read"),
        (CLEAN.encode("cp1252"), "t.csv", {"encoding": "utf-8"}, "dataset.encoding"),
        (CLEAN, "t.csv", {"encoding": "klingon"}, "dataset.encoding is 'klingon'"),
        (CLEAN, "t.csv", {"separator": ";;"}, "dataset.separator"),
        (CLEAN, "t.csv", {"decimal": "comma"}, "dataset.decimal"),
        (CLEAN, "t.csv", {"date_format": "dd/mm/yyyy"}, "dataset.date_format"),
    ],
)
def test_a_bad_file_or_key_is_named(save, content, name, options, message):
    with pytest.raises(UserError, match=message):
        read_table(save(content, name), ReadOptions(**options))


def test_a_missing_file_points_to_the_nearest(save):
    with pytest.raises(UserError, match=r"Did you mean 'table\.csv'"):
        read_table(save(CLEAN).with_name("tabel.csv"))


def test_odd_names_are_kept(save):
    names = [
        "unit price",
        "unit_price",
        "x[0]",
        "p:q",
        "größe",
        "血糖",
        "<script>alert(1)</script>",
        "a",
        "A",
    ]
    assert list(read_table(save(",".join(names) + "\n" + ",".join("123456789"))).frame) == names


def test_find_column():
    assert find_column("a", ["A", "a"]) == "a"
    assert find_column("price", [" PRICE ", "x"]) == " PRICE "
    assert find_column("ab", ["Ab", "AB"]) is None


def test_a_glob_is_one_table_in_natural_order(save, tmp_path):
    save("Day|Code|Open\n01/02/2024|7|5\n", "p2.txt")
    save("title\nopen|date|code\n6,012.50|13/02/2024|A1\n", "p10.txt")
    with pytest.raises(UserError, match=r"'Day'.*'date'.*dataset\.rename"):
        read_table(tmp_path / "p*.txt")
    frame = read_table(tmp_path / "p*.txt", ReadOptions(rename=(("Day", "Date"),))).frame
    days = [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-13")]
    assert frame.to_dict("list") == {"Date": days, "Code": ["7", "A1"], "Open": [5, 6012.5]}


def test_a_stray_in_a_glob_names_its_own_file_and_row(save, tmp_path):
    save("x\n1\n2\n3\n4\n", "a.csv")
    save("x\n5\nsix\n", "b.csv")
    with pytest.raises(UserError, match=r"b\.csv, data row 2: column 'x' holds 'six'.*dataset\.categorical"):
        read_table(tmp_path / "*.csv")
    assert read_table(tmp_path / "*.csv", skip=["X"]).frame["X"].iloc[-1] == "six"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,200.50", "-$3", "(4.5)", "7-", "\u22122"], [1200.5, -3, -4.5, -7, -2]),
        (["1.200,5 €", "1 000", "1'000", "2,5e3"], [1200.5, 1000, 1000, 2500]),
        (["12.3%", "7 %", "12,34,567"], [0.123, 0.07, 1234567]),
        (["inf", "-Infinity", "1e300", "NA", "-", "?", "null", ""], [np.inf, -np.inf, 1e300, *[np.nan] * 5]),
        (["\uff11\uff12", "+3"], [12, 3]),
        (["1"] * 3000 + ["0.25"], [1] * 3000 + [0.25]),
    ],
)
def test_number_spellings(column, cells, expected):
    np.testing.assert_array_equal(column(cells), expected)


def test_an_ambiguous_number_is_settled_by_the_key_by_training_or_not_at_all(column):
    with pytest.raises(UserError, match=r"'1,234'.*1234 or 1\.234.*dataset\.decimal"):
        column(["1,234", "5"])
    assert column(["1,234"], decimal=",")[0] == 1.234
    assert column(["1.234"], like=ColumnFormat("number", decimal=","))[0] == 1234
    assert column(["1.234", "0.5"], like=ColumnFormat("number", decimal=","))[0] == 1.234
    with pytest.raises(UserError, match="not a number"):
        column(["1.5", "2,5", "3.5", "4,5"])


def test_long_integers_keep_every_digit(column):
    long = 2**53 + 1
    assert column([long, 1])[0] == long
    assert column([long, ""])[0] == long
    assert int(column([2**64 - 1, 1])[0]) == 2**64 - 1
    assert column([10**30 + 1, 1])[0] == column([10**30 + 1, "NA"])[0] == str(10**30 + 1)


def test_text_stays_as_spelled(column):
    assert column(["Yes", " no ", "NA", "None", ""]).tolist() == ["Yes", "no", None, "None", None]
    assert column(["007", "NA", "3.0"], text=("x",)).tolist() == ["007", "NA", "3"]
    for cells in (
        ["0x1F", "0x20"],
        ["18-25", "26-35"],
        ["may", "june"],
        ["2:1", "45:30"],
        ["1.2.3", "1.2.4"],
    ):
        assert column(cells).tolist() == cells


def test_an_id_comes_back_as_written(save, tmp_path):
    frame = read_table(save("ID,x\n007,1\n=1+1,2\nNA,3\n"), verbatim=["id"]).frame
    assert frame["id"].tolist() == ["007", "=1+1", "NA"]
    pq.write_table(pa.table({"id": [2**60 + 1, None]}), tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", verbatim=["id"]).frame["id"][0] == 2**60 + 1


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M",
        "%Y/%m/%d %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y年%m月%d日 %H:%M",
        "%Y-%m-%dT%H:%M:%S.%fZ",
    ],
)
def test_date_spellings(column, spelling):
    times = pd.date_range("1999-11-28", periods=90, freq="109h")
    zone = "UTC" if spelling.endswith(("GMT", "Z")) else None
    assert column(times.strftime(spelling)).tolist() == times.tz_localize(zone).tolist()


def test_offsets_that_fit_no_one_zone_become_utc(column):
    cells = [
        "2024-03-31T01:30+01:00",
        "2024-03-31 03:30:00+0200",
        "2024-03-31T08:00+05:30",
        "2024-03-31 03:30",
    ]
    utc = pd.date_range("2024-03-31 00:30", periods=4, freq="h", tz="UTC")
    assert column(cells).tolist() == utc.tolist()


def test_an_ambiguous_date_is_settled_by_the_key_by_training_or_not_at_all(column):
    with pytest.raises(UserError, match=r"01 February 2024 or 02 January 2024.*dataset\.date_format"):
        column(["01/02/2024"])
    day_first = ColumnFormat("date", date_format="%d/%m/%Y")
    assert column(["01/02/2024"], date_format="%m/%d/%Y")[0].month == 1
    assert column(["01/02/2024 10:00"], like=day_first)[0].month == 2
    assert column(["01/02/2024", "01/13/2024"], like=day_first)[0].month == 1


@pytest.mark.parametrize("stray", ["2024-02-30", "soon", "9999-12-31"])
def test_a_stray_among_dates_is_named(column, stray):
    with pytest.raises(UserError, match=f"data row 6.*'{stray}'.*not a date"):
        column(["2024-01-02"] * 5 + [stray])


def test_a_format_of_digits_takes_only_the_dates(save):
    path = save("day,price\n20240131,200123\n20240201,201011\n")
    loaded = read_table(path, ReadOptions(date_format="%Y%m%d"))
    assert loaded.frame.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), 200123]
    stored = json.loads(json.dumps({name: dataclasses.asdict(each) for name, each in loaded.formats.items()}))
    like = {name: ColumnFormat(**fields) for name, fields in stored.items()}
    assert_frame_equal(read_table(path, like=like).frame, loaded.frame)
    assert_frame_equal(read_table(pd.read_csv(path), like=like).frame, loaded.frame)


def test_columns_are_read_as_training_read_them(save):
    like = {"code": TEXT, "day": DATE, "x": NUMBER, "flag": ColumnFormat("boolean"), "absent": NUMBER}
    frame = read_table(save(" CODE ,Day,x,flag,z,z\n01,,,TRUE,1,a\n02,,,,2,b\n"), like=like).frame
    assert frame["code"].tolist() == ["01", "02"]
    assert frame.dtypes[["day", "x", "flag"]].tolist() == ["datetime64[ns]", "float64", "boolean"]
    assert read_table(pd.DataFrame({"code": [1.0, 1e10]}), like=like).frame["code"].tolist() == [
        "1",
        "10000000000",
    ]
    with pytest.raises(UserError, match="column 'x' holds 'high'"):
        read_table(save("x\nhigh\n"), like=like)


def test_a_frame_is_typed_like_a_file_and_left_as_it_was():
    source = pd.DataFrame(
        {
            0: np.float32([1, 2]),
            "text": [" 1.5", None],
            "category": pd.Categorical(["2024-01-02", "2024-01-03"]),
            "nullable": pd.array([1, None], "Int32"),
            "decimal": [Decimal("1.234"), Decimal("2.500")],
            "flag": [True, None],
            "mixed": [1, "NA"],
            "times": [dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 5)],
            "empty": [None, None],
            "bins": pd.cut([1, 2], 2),
            "months": pd.period_range("2024-01", periods=2, freq="M"),
            "lists": [[1], [2]],
        },
        index=[7, 7],
    )
    before = source.copy()
    frame = read_table(source, ReadOptions(decimal=","), skip=["lists"]).frame
    assert_frame_equal(source, before)
    assert "".join(dtype.kind for dtype in frame.dtypes) == "ffMffbfMfOMO"
    assert frame["0"].dtype == np.float32
    assert np.shares_memory(frame["0"].to_numpy(), source[0].to_numpy())
    assert (frame["decimal"][0], frame["times"][1].hour) == (1.234, 5)
    with pytest.raises(UserError, match=r"'lists'.*dataset\.ignore"):
        read_table(source)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_batches_are_the_whole_in_pieces_though_only_the_last_row_settles_a_spelling(tmp_path, ending):
    source = pd.DataFrame({"id": list("abcdefghij"), "day": ["01/02/2024"] * 9 + ["01/13/2024"], "x": 0.5})
    path = tmp_path / f"t.{ending}"
    getattr(source, f"to_{ending}")(path, index=False)
    like = {"day": ColumnFormat("date", date_format="%d/%m/%Y"), "x": NUMBER}
    frames = [batch.frame for batch in read_batches(path, ReadOptions(), like, ["id"], 3)]
    assert max(map(len, frames)) == 3
    assert_frame_equal(pd.concat(frames), read_table(path, like=like, verbatim=["id"]).frame)
    assert frames[0]["day"][0].month == 1


def test_batches_give_each_note_once_and_one_piece_for_no_rows(save):
    batches = read_batches(save("Title\na,b\n" + "1,2\n" * 20 + "\n"), ReadOptions(), {"a": NUMBER}, [], 5)
    assert len([note for batch in batches for note in batch.notes]) == 2
    (only,) = read_batches(save("a,b\n"), ReadOptions(), {"a": NUMBER}, [], 5)
    assert only.frame.shape == (0, 2)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.floats(), st.integers(-(2**63), 2**63 - 1), st.text('ab ,;|"\né')), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ",")]),
)
def test_what_pandas_saves_is_read_back(tmp_path_factory, rows, marks):
    source = pd.DataFrame([(0.5, 1, ""), *rows], columns=["x", "n", "word"])
    source["word"] = "<" + source["word"] + ">"
    path = tmp_path_factory.mktemp("saved") / "t.csv"
    source.to_csv(path, index=False, sep=marks[0], decimal=marks[1])
    assert_frame_equal(read_table(path).frame, source, check_exact=True)


def test_parquet_needs_no_text_library(tmp_path):
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    code = (
        "import sys; from outfold.data.files import read_table; read_table('t.parquet');"
        "print({'duckdb', 'chardet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
