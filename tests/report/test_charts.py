import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Finding, Listing, Section, Stat, write_page
from outfold.report.scales import axis_over
from outfold.report.shap_charts import beeswarm, waterfall

HOSTILE = '<script>alert("1")</script>'


def every_chart(values, name="成交量"):
    values, labels = np.array(values, float), [name] * len(values)
    return [
        charts.lines([Line(name, values, values, values - 1, values + 1)], name, name, [Marker(name, 0, 0)]),
        charts.scatter(values, values, name, name, values, name),
        charts.bars(labels[:20], {name: values[:20]}, name),
        charts.histogram({name: values}, name),
        charts.heatmap(np.tile(values[:300], (2, 1)), [name, name], labels[:300]),
    ]


def texts(svg):
    return [each.text for each in ElementTree.fromstring(str(svg)).iter("text")]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(width=32), max_size=6))
def test_any_numbers_give_sound_svg(values):
    with np.errstate(invalid="ignore"):
        for svg in every_chart(values):
            assert ElementTree.fromstring(str(svg)).tag == "svg"
            assert not re.search(r'="[^"]*(nan|inf)', svg)


def test_names_are_real_text():
    assert all("成交量" in texts(svg) for svg in every_chart([1, 2, 3]))


def test_a_chart_does_not_grow_with_the_rows():
    assert max(map(len, every_chart(np.random.default_rng(0).normal(size=200_000)))) < 60_000


def test_a_thinned_line_keeps_its_spike():
    y = np.zeros(50_000)
    y[31_337] = 1
    path = list(ElementTree.fromstring(str(charts.lines([Line("", np.arange(len(y)), y)]))).iter("path"))[-1]
    assert len(set(re.findall(r" ([\d.]+)", path.get("d")))) == 2


def test_bars_are_as_long_as_their_values():
    boxes = ElementTree.fromstring(str(charts.bars(list("abc"), [4, -2, 1]))).iter("rect")
    widths = np.array([float(box.get("width")) for box in boxes])
    assert widths / widths[2] == pytest.approx([4, 2, 1], rel=0.01)


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0.013, 0.46], ["0", "0.1", "0.2", "0.3", "0.4"]),
        ([0, 3], ["0", "1", "2", "3"]),
        ([0, 2.1e7], ["0", "5M", "10M", "15M", "20M"]),
        (pd.to_datetime(["2019-06-01", "2022-06-01"]), ["2020", "2021", "2022"]),
    ],
)
def test_ticks_are_round(values, ticks):
    assert [label for _, label in axis_over([values]).ticks] == ticks


def test_text_stays_text_everywhere(tmp_path):
    one = np.ones((1, 1))
    drawn = [*every_chart([1, 2], HOSTILE), beeswarm([HOSTILE], one, one, HOSTILE)]
    drawn.append(waterfall([HOSTILE], one[0], one[0], 0, HOSTILE))
    items = [
        Stat(HOSTILE, HOSTILE, HOSTILE),
        Finding(HOSTILE),
        Listing(HOSTILE, pd.DataFrame({HOSTILE: [HOSTILE]}), HOSTILE),
        *(Figure(HOSTILE, chart, HOSTILE) for chart in drawn),
    ]
    write_page(tmp_path / "page.html", HOSTILE, [Section(HOSTILE, items, HOSTILE)], HOSTILE)
    html = (tmp_path / "page.html").read_text("utf-8")
    assert "<script" not in html and "&lt;script&gt;" in html and "&amp;lt;" not in html
