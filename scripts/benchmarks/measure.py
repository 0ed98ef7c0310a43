"""Times whole processes, and weighs them."""

import contextlib
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

OUTFOLD = Path(sys.executable).with_name("outfold")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float  # of the process and its children together, with shared pages counted once
    output: str

    @property
    def result(self) -> dict:
        """The JSON on the last line of the output."""
        return json.loads(self.output.splitlines()[-1])


@dataclass(frozen=True)
class Setup:
    suite: Path | None
    autogluon: Path | None
    statsforecast: Path | None
    qlib: Path | None

    @property
    def bench(self) -> Path:
        return given(self.suite, "--suite") / "bench"

    @property
    def data(self) -> Path:
        return given(self.suite, "--suite") / "data"

    def score(self, path: Path, *overrides: str, weigh: bool = False) -> Measured:
        """outfold's train and predict, from an empty cache."""
        settings = ["--set", *overrides] if overrides else []
        return measure(sys.executable, self.bench / "score.py", path, *settings, weigh=weigh)

    def market(self, rows: int, seed: int = 0) -> Path:
        folder = Path(f"market_{rows}_{seed}").absolute()
        measure(sys.executable, self.bench / "make_market.py", folder, "--rows", rows, "--seed", seed)
        return folder


def given(path: Path | None, option: str) -> Path:
    return path or sys.exit(f"This section needs {option}.")


def measure(*command: object, weigh: bool = False) -> Measured:
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors)
        while weigh and process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.25)
        failed, seconds = process.wait(), time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if failed:
            sys.exit(f"{command} failed:\n{errors.read()[-3000:]}")
        return Measured(seconds, peak / 1e9, output.read())


def show(**figures: object) -> None:
    rounded = {
        name: round(value, 4) if isinstance(value, float) else value for name, value in figures.items()
    }
    print(json.dumps(rounded, ensure_ascii=False), flush=True)
