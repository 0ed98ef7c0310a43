"""Tracks a run from the side, so that MLflow can neither slow it down nor make it fail."""

import re
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from outfold.processes import start_pool
from outfold.runs.run import Run
from outfold.tracking import recording
from outfold.tracking.store import Store

_PASSWORD = re.compile(r"(\w://[^\s/:@]*:)\S+(@)")


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1***\2", text)


@dataclass
class Tracker:
    """Call `start`, then `log_fits` and `finish`, or `fail`. Without a store they do nothing."""

    store: Store | None
    warn: Callable[[str], None]
    _run_id: Future[str] | None = None
    _fits_logged: Future[None] | None = None

    def start(self, name: str, parameters: dict[str, str]) -> None:
        if self.store is not None and self._run_id is None:
            self._run_id = _submit(recording.start_run, self.store, name, parameters)

    def log_fits(self, run: Run) -> None:
        """Returns at once, even if MLflow is still starting."""
        if self._run_id is not None:
            waiter = ThreadPoolExecutor(1)
            self._fits_logged = waiter.submit(self._call, recording.log_fits, recording.scored_fits(run))
            waiter.shutdown(wait=False)

    def finish(self, folder: Path) -> None:
        self._end(recording.finish_run, folder.resolve())

    def fail(self, error: BaseException) -> None:
        status = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
        self._end(recording.fail_run, status, without_password(str(error)))

    def _call(self, job: Callable[..., None], *arguments: Any) -> None:
        assert self._run_id is not None
        _submit(job, self.store, self._run_id.result(), *arguments).result()

    def _end(self, job: Callable[..., None], *arguments: Any) -> None:
        if self._run_id is None:
            return
        try:
            if self._fits_logged is not None:
                self._fits_logged.result()
            self._call(job, *arguments)
        except Exception as error:
            reason = without_password(str(error).strip().partition("\n")[0])[:300]
            self.warn(f"MLflow tracking failed, which does not affect the run folder: {reason}")
        except KeyboardInterrupt:
            _process().shutdown(kill_workers=True)
            _process.cache_clear()
            raise


def _submit(job: Callable[..., Any], *arguments: Any) -> Future:
    try:
        return _process().submit(job, *arguments)
    except BrokenExecutor:
        _process.cache_clear()
        return _process().submit(job, *arguments)


@cache
def _process() -> ProcessPoolExecutor:
    return start_pool(workers=1, threads=1)
