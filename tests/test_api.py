import pytest

import outfold

QUICK = ["tracking=none", "engine.cores=1"]


def test_the_studies_work_on_a_data_frame(train, make_table):
    frame = make_table(300)
    good, blind = train(frame, "model=linear"), train(frame, ignore=["a", "b"])
    assert outfold.compare([good, blind.folder]).comparison.standings[1].difference.verdict == "worse"
    assert outfold.blend([good, blind], ["tracking=none"]).value == pytest.approx(good.value, abs=0.05)
    assert outfold.explain(good, ["rows=20"], frame=frame).summary.index[0] == "a"
    assert len(outfold.tune(frame, [*QUICK, "model=lightgbm", "trials=2"], target="y").trials) == 2
    assert (
        outfold.seed_search(frame, [*QUICK, "model=linear", "screen=300", "trials=2"], target="y").kept == 3
    )
    assert outfold.analyze(years=2).tables
    assert outfold.audit(frame.assign(answer=frame["y"]), target="y").leaks
