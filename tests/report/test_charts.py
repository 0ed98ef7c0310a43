import base64
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Finding, Listing, Section, Stat, write_page
from outfold.report.shap_charts import beeswarm, waterfall

pytestmark = pytest.mark.filterwarnings("error")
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


def shapes(svg, style):
    """The points of each path whose style includes `style`."""
    paths = [each for each in ElementTree.fromstring(str(svg)).iter("path") if style in each.get("style", "")]
    return [np.array(re.findall(r"[-\d.]+", each.get("d")), float).reshape(-1, 2) for each in paths]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(width=32), max_size=6))
def test_any_numbers_give_sound_svg(values):
    with np.errstate(invalid="ignore"):
        for svg in every_chart(values):
            assert ElementTree.fromstring(str(svg)).tag == "svg"
            assert not re.search(r'="(?!data:)[^"]*(nan|inf)', svg)


def test_a_chart_does_not_grow_with_the_rows():
    assert max(map(len, every_chart(np.random.default_rng(0).normal(size=200_000)))) < 60_000


def test_a_thinned_line_keeps_its_spike():
    y = np.zeros(50_000)
    y[31_337] = 1
    (line,) = shapes(charts.lines([Line("", np.arange(len(y)), y, colour="#123456")]), "#123456")
    assert len(set(line[:, 1])) == 2


def test_bars_are_as_long_as_their_values():
    boxes = shapes(charts.bars(list("abc"), [4, -2, 1]), "fill: #2563a8")
    widths = np.array([np.ptp(box[:, 0]) for box in boxes])
    assert widths / widths[2] == pytest.approx([4, 2, 1], rel=0.01)


def test_every_point_of_a_scatter_is_a_dot():
    x = np.arange(1000) // 2
    assert sum(map(len, shapes(charts.scatter(x, x), "stroke-linecap: round"))) == 2 * len(x)


def test_a_heatmap_is_red_below_zero_and_blue_above():
    image = next(ElementTree.fromstring(str(charts.heatmap([[-3, 0, 3]]))).iter("image"))
    png = base64.b64decode(image.get("href").partition(",")[2])
    red, white, blue = matplotlib.image.imread(io.BytesIO(png))[0, :, :3]
    assert (red.argmax(), white.min(), blue.argmax()) == (0, 1, 2)


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0.003, 0.46], ["0", "0.1", "0.2", "0.3", "0.4"]),
        ([0, 3], ["0", "1", "2", "3"]),
        ([0, 2.1e7], ["0", "5M", "10M", "15M", "20M"]),
        (pd.to_datetime(["2019-06-01", "2022-06-01"]), ["2020", "2021", "2022"]),
        (pd.date_range("2024-01-02 09:00", periods=4, freq="h", tz="Asia/Shanghai"), ["01-02 09:00"]),
    ],
)
def test_ticks_are_round(values, ticks):
    shown = texts(charts.lines([Line("", values, np.arange(len(values)))]))
    assert shown[: len(ticks)] == ticks


@pytest.mark.parametrize("name", ["成交量", "$x$ or $\\oops{$", "_hidden", 'd="0.123456"'])
def test_names_are_real_text(name):
    assert all(name in texts(svg) for svg in every_chart([1, 2, 3], name))


def test_hovering_tells_apart_names_that_are_shortened_alike():
    names = [f"{'long ' * 9}{middle}{' name' * 9}" for middle in "ab"]
    svg = ElementTree.fromstring(str(charts.bars(names, [1, 2])))
    cut = {each.findtext("title"): each.findtext("text") for each in svg.iterfind(".//g[title]")}
    assert list(cut) == names and all("…" in text for text in cut.values())


def test_the_users_style_and_ours_leave_each_other_alone():
    plain = every_chart([1, 2, 3])
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "black"}):
        theirs = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(2) as threads:
            assert list(threads.map(every_chart, [[1, 2, 3]] * 2)) == [plain] * 2
        assert dict.__eq__(matplotlib.rcParams, theirs)  # its own == would pick a backend


def test_matplotlib_waits_for_the_first_chart_and_pyplot_is_never_imported():
    check = (
        "import sys; from outfold.report import charts, run_report, shap_charts; "
        "assert 'matplotlib' not in sys.modules; charts.bars(['a'], [1]); "
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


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
