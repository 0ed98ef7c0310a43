"""Runs the `bash` and `python` blocks of each page, in order, in a folder with the files that they name."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outfold.datasets.exchange import simulate_exchange
from outfold.datasets.stocks import simulate_stocks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNABLE = [page for page in PAGES if re.search(r"^```(bash|python)$", page.read_text(), re.MULTILINE)]
LONG = {"clusters", "futures", "sweep", "tune", "tutorial"}
# Tracking and the worker pool have tests of their own.
TRAINS = ("train", "tune", "seed-search", "blend")
QUICKER = ["tracking=none", "engine.cores=1"]


@pytest.fixture
def project(make_table, monkeypatch):
    frame = make_table(500).assign(
        key=np.arange(500),
        customer=np.random.default_rng(0).integers(60, size=500),
        date=pd.date_range("2024-01-01", periods=100).repeat(5),
    )
    frame[:400].to_csv("my.csv", index=False)
    frame[400:].to_csv("new.csv", index=False)
    simulate_exchange(years=1).to_csv("daily.csv", index=False)
    prices = simulate_stocks(10, 150)
    is_today = prices["date"] == prices["date"].max()
    prices[~is_today].to_csv("prices.csv", index=False)
    prices[is_today].to_csv("today.csv", index=False)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem in LONG), id=page.name) for page in RUNNABLE],
)
def test_the_commands_of_a_page_work(page, project, cli):
    for language, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"(?:# @.*\n)?# (?:\./)?(\S+\.(?:yaml|py))\b", text):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "bash":
            for line in text.replace("\\\n", "").splitlines():
                program, command, *words = shlex.split(line, comments=True)
                quicker = (
                    QUICKER[: 1 if command == "blend" else 2]
                    if command in TRAINS and page.name != "README.md"
                    else []
                )
                if quicker and command != "blend" and not re.search("splitter|from=|fold=", line):
                    quicker = [*quicker, "splitter.folds=2"]
                assert program == "outfold"
                assert cli(command, *quicker, *words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
