import shutil
from pathlib import Path

import pandas as pd
import pytest

import outfold
from outfold.report.run_report import write_report
from outfold.runs.storage import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "forecast"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_run_opens_whole_and_scores_the_same(version, task):
    shutil.unpack_archive(FIXTURES / f"format_{version}" / f"{task}.zip")
    run = outfold.load("run")
    expected = pd.read_parquet("expected.parquet")
    pd.testing.assert_frame_equal(run.predict("input.parquet"), expected, rtol=1e-4, check_dtype=False)
    assert run.info.task == task and len(run.oof) == len(run.validation.oof.validated) and run.fold_models
    assert outfold.compare([run, run]).comparison.standings[0].value == pytest.approx(run.value)
    write_report(run)
    assert "could not be drawn" not in Path("run/report.html").read_text()
