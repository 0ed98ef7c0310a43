import datetime as dt
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from outfold.data.files import ColumnFormat, ReadOptions, read_batches, read_table, write_table
from outfold.errors import UserError


def read(text, like=None, as_written=(), **options):
    Path("t.csv").write_text(text, "utf-8")
    return read_table("t.csv", ReadOptions(**options), like, as_written=as_written)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin", "America/New_York", "America/Santiago"])
@pytest.mark.parametrize("form", ["frame", "objects", "csv", "parquet"])
def test_times_keep_their_instant_and_their_local_clock(zone, form):
    times = pd.date_range("2021-01-01", periods=1500, freq="7h", tz=zone).as_unit("ns")
    source = pd.DataFrame({"t": times.insert(5, pd.NaT), "x": 1})
    expected = source["t"]
    if form == "objects":
        source = source.assign(
            t=[None if pd.isna(t) else dt.datetime.fromisoformat(str(t)) for t in expected]
        )
    elif form != "frame":
        getattr(source, f"to_{form}")(f"t.{form}", index=False)
        source = f"t.{form}"
    got = read_table(source).frame["t"]
    assert got.dt.tz_convert(None).equals(expected.dt.tz_convert(None))
    assert got.dt.tz_localize(None).equals(expected.dt.tz_localize(None))


@pytest.mark.parametrize(
    ("trained", "cell", "expected"),
    [
        ("Asia/Tokyo", "2024-07-01", "2024-07-01 00:00:00+09:00"),
        ("Asia/Tokyo", "2024-06-30T15:00Z", "2024-07-01 00:00:00+09:00"),
        ("+01:00", "2024-07-01 00:00+02:00", "2024-07-01 00:00:00+02:00"),  # training saw only the winter
        ("+01:00", "2024-01-01 23:00Z", "2024-01-02 00:00:00+01:00"),
        ("Europe/Berlin", "2024-10-27 02:30", "2024-10-27 02:30:00+02:00"),
        (None, "2024-07-01 00:00+09:00", "2024-06-30 15:00:00"),
    ],
)
def test_new_times_take_the_zone_of_training(trained, cell, expected):
    assert str(read(f"t\n{cell}\n", {"t": ColumnFormat("date", zone=trained)}).frame["t"][0]) == expected


def test_the_zone_can_be_named():
    frame = read("t,u\n2024-06-30T15:00Z,2024-07-01\n", timezone="Asia/Tokyo").frame
    assert [str(each) for each in frame.iloc[0]] == ["2024-07-01 00:00:00+09:00"] * 2
    with pytest.raises(UserError, match=r"dataset\.timezone is 'Tokio'"):
        ReadOptions(timezone="Tokio")


def test_times_of_day_are_hours():
    cells = ["14:35:00", "9:30", "2:35 PM", "12:15am", "00:00:01.8", "NA"]
    expected = [14 + 35 / 60, 9.5, 14 + 35 / 60, 0.25, 0.0005, np.nan]
    np.testing.assert_allclose(read("\n".join(["t", *cells])).frame["t"], expected)
    assert read_table(pd.DataFrame({"t": [dt.time(9, 30)]})).frame["t"][0] == 9.5
    assert read("t\n9:30\n", {"t": ColumnFormat("text")}).frame["t"][0] == "9:30"


@pytest.mark.parametrize(
    ("tickers", "names"),
    [(["ABC"], ["Close", "Open"]), (["A", "7203.T"], ["Close_A", "Close_7203.T", "Open_A", "Open_7203.T"])],
)
@pytest.mark.parametrize("index", [True, False])
def test_the_headers_of_yfinance(tickers, names, index):
    columns = pd.MultiIndex.from_product([["Close", "Open"], tickers], names=["Price", "Ticker"])
    days = pd.date_range("2024-01-01", periods=9, name="Date", unit="ns")
    prices = pd.DataFrame(np.arange(9 * len(names)).reshape(9, -1) + 0.5, days, columns)
    text = (prices if index else prices.reset_index()).to_csv(index=index)
    assert_frame_equal(read(text).frame, prices.set_axis(names, axis=1).reset_index())


@pytest.mark.parametrize(
    "text", ["1,1,0\n2,3,1\n", "5.1,3.5,rose\n4.9,3,iris\n4.7,3.2,rose\n", "red,no\nred,yes\nblue,no\n"]
)
def test_a_file_with_no_header_is_refused_until_it_is_declared(text):
    with pytest.raises(UserError, match=r"dataset\.header=false"):
        read(text)
    frame = read(text, header=False).frame
    assert (frame.columns[0], len(frame)) == ("column_1", text.count("\n"))
    frame.to_excel("t.xlsx", header=False, index=False)
    assert_frame_equal(read_table("t.xlsx", ReadOptions(header=False)).frame, frame)


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021"])
def test_a_header_of_rising_numbers_is_one_and_says_so(header):
    loaded = read(f"{header}\n5,3,1\n")
    assert list(loaded.frame) == header.split(",") and "dataset.header=false" in loaded.notes[0]


@pytest.mark.parametrize(
    "cells", [["536365"] * 9 + ["C537893"], ["007", "7"], ["1.10", "1.1"], ["1e3", "1000"], ["NA", "IBM"]]
)
def test_groups_are_read_as_written_in_training_and_after(cells):
    text = "\n".join(["g", *cells])
    assert read(text, as_written=["g"]).frame["g"].tolist() == cells
    numbered = read("g\n10\n9\n", as_written=["g"])
    assert numbered.frame["g"].tolist() == [10, 9]
    assert read(text, numbered.formats).frame["g"].tolist() == cells


def test_the_key_that_a_stray_cell_is_offered_blanks_it_in_that_column_alone():
    text = "year,rating\n" + "1999,R\n" * 9 + "PG,PG\n"
    with pytest.raises(UserError, match=r"'PG'.*dataset\.coerce=\[year\]"):
        read(text)
    loaded = read(text, coerce=("year",))
    np.testing.assert_array_equal(loaded.frame["year"], [1999] * 9 + [np.nan])
    assert loaded.frame["rating"][9] == "PG" and "10.00%" in loaded.notes[0]
    assert read("year\nR\n", loaded.formats, coerce=("year",)).frame["year"].isna().all()


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_come_back_composed(form):
    assert read(unicodedata.normalize(form, "x\nélevé\nbas\n")).frame["x"][0] == "\xe9lev\xe9"


def test_labels_that_only_start_with_a_sign_are_written_as_they_are():
    labels = ["-ve", "+ve", "--", "+/-", "-5%", "-5 to 0", "@home"]
    write_table([pd.DataFrame({"label": [*labels, "-cmd|x", "+SUM(1)"]})], Path("out.csv"))
    assert Path("out.csv").read_text().splitlines()[1:] == [*labels, "'-cmd|x", "'+SUM(1)"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("rows", [50, 5])
def test_a_file_that_is_rewritten_while_it_is_read_is_an_error(ending, rows):
    def write(values):
        getattr(pd.DataFrame({"x": values}), f"to_{ending}")(f"t.{ending}", index=False)

    write([1] * 50)
    batches = read_batches(f"t.{ending}", ReadOptions(), {"x": ColumnFormat("number")}, [], 10)
    next(batches)
    write([22] * rows)
    with pytest.raises(UserError, match="changed while it was being read"):
        list(batches)
