import numpy as np
import pandas as pd
import pytest

from outfold.errors import UserError


def with_noise(frame):
    noise = np.random.default_rng(1).normal(size=(len(frame), 20))
    return frame.join(pd.DataFrame(noise).add_prefix("noise "))


def kept(run):
    table = run.predictor.schema.inputs
    return [{table[at] for at in member.pipeline.steps[-1].kept_} for member in run.fold_models[0].members]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_keeps_the_signal_and_drops_noise_first(make_table, train, task):
    frame = with_noise(make_table(1200, task))
    run, harder = (
        train(frame, "features=prune", f"features.prune.share={share}", "splitter.folds=2")
        for share in (0.95, 0.6)
    )
    for most, few in zip(kept(run), kept(harder), strict=True):
        assert {"a"} <= few <= {"a", "b", "colour"} <= most and len(most) < 25
    assert len(run.predict(frame.head(3))) == 3


def test_a_folds_choice_ignores_its_validation_labels(make_table, train):
    frame = with_noise(make_table(400, "regression")).assign(part=np.arange(400) % 2)
    changed = frame.assign(y=frame["y"].where(frame["part"] == 1, frame["noise 0"]))
    before, after = (
        kept(train(each, "features=prune", "splitter=column", fold="part")) for each in (frame, changed)
    )
    assert before[0] == after[0] and before[1] != after[1]


def test_share_must_be_a_share(make_table, train):
    with pytest.raises(UserError, match=r"features\.prune\.share is 95"):
        train(make_table(), "features=prune", "features.prune.share=95")
