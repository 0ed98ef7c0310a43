import json
from pathlib import Path

AUDIT = ["audit", "dataset=file", "dataset.path=t.csv", "dataset.target=y", "hydra.run.dir=out"]


def written():
    return json.loads(Path("out/audit.json").read_text("utf-8")), Path("out/audit.html").read_text("utf-8")


def test_a_leak_fails_until_it_is_ignored_or_accepted(cli, make_table):
    frame = make_table()
    frame.assign(**{"<b>结果": frame["y"] * 7}).to_csv("t.csv", index=False)
    assert "leak: '<b>结果' alone predicts the target" in cli(*AUDIT, code=3)
    figures, page = written()
    assert not figures["passed"]
    assert figures["findings"][0]["columns"] == ["<b>结果"]
    assert "&lt;b&gt;结果" in page
    assert "<b>结果" not in page
    assert "warning: '<b>结果'" in cli(*AUDIT, "accept=[<b>结果]")
    assert "结果" not in cli(*AUDIT, "dataset.ignore=[<b>结果]")
    assert written()[0]["passed"]


def test_new_rows_are_compared_and_never_fail(cli, make_table):
    make_table().assign(w=range(1, 401)).to_csv("t.csv", index=False)
    make_table(seed=1).assign(w=1000, d=9).drop(columns="y").to_csv("new.csv", index=False)
    printed = cli(*AUDIT, "dataset.weight=w", "input=new.csv")
    assert "The drift is severe" in printed
    assert "weights=resample" in printed
    figures, page = written()
    assert figures["drift"]["drivers"][0]["column"] == "d"
    assert "Weight buckets" in page


def test_input_that_cannot_be_compared_is_refused(cli, make_table):
    make_table().to_csv("t.csv", index=False)
    make_table(5).to_csv("short.csv", index=False)
    make_table().drop(columns="a").to_csv("narrow.csv", index=False)
    assert "Give more rows" in cli(*AUDIT, "input=short.csv", code=1)
    assert "lacks 'a'" in cli(*AUDIT, "input=narrow.csv", code=1)
    assert not Path("out").exists()


def test_the_market_recipe_passes(cli):
    assert "Passed" in cli("audit", "dataset.rows=3000", "dataset.features=20")
