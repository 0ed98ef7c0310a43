from pathlib import Path

import pandas as pd
import pytest

from outfold.datasets.exchange import simulate_exchange

ROLES = [
    "dataset=file",
    "dataset.path=daily.csv",
    "dataset.target=volume",
    "dataset.time=date",
    "dataset.series=contract",
]


def test_the_page_of_the_simulated_exchange_tells_the_planted_effects(cli):
    printed = cli("analyze", "dataset.years=3", "hydra.run.dir=out")
    page = Path("out/analysis.html").read_text("utf-8")
    for text in (
        "volume of copper",
        "open_interest_small responds most to a change of margin",
        "volume_short_term responds most to a change of fee",
    ):
        assert text in printed
        assert text in page
    assert "lack" not in printed
    assert set(pd.read_csv("out/margin_levels.csv")["level"]) == {0.06, 0.09, 0.12}


@pytest.mark.parametrize("more", [[], ["dataset.product=product", "dataset.price=mark"]])
def test_it_says_which_analyses_lack_their_columns(cli, more):
    table = simulate_exchange(years=1).rename(columns={"settle": "mark"}).replace("copper", "<script>")
    table[["date", "contract", "product", "mark", "volume", "open_interest"]].to_csv("daily.csv", index=False)
    cli("analyze", *ROLES, *more, "hydra.run.dir=out")
    page = Path("out/analysis.html").read_text("utf-8")
    assert all(f"Set dataset.{key}" in page for key in ("margin", "fee", "customers"))
    assert all((f"Set dataset.{key}" in page) != bool(more) for key in ("product", "price"))
    assert "<script>" not in page


def test_a_rule_that_never_changes_is_said_to(cli):
    simulate_exchange(years=1).assign(fee=2).to_csv("daily.csv", index=False)
    assert "The fee never changes" in cli("analyze", *ROLES, "dataset.product=product")
