"""Tracks a run from the side, so that MLflow can neither slow it down nor make it fail."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from outfold.engine.validation import FitRecord
from outfold.runs.run import Run
from outfold.tracking import process
from outfold.tracking.addresses import reason_of, without_password
from outfold.tracking.delivery import deliver
from outfold.tracking.keys import safe_key
from outfold.tracking.model_spec import copy_model
from outfold.tracking.record import FAILED, FINISHED, FOLDER_TAG, KILLED, METRIC_TAG, Outbox, Record, now
from outfold.tracking.settings import Tracking
from outfold.tracking.store import Store

_ARTIFACTS = ("report.html", "metrics.json", "config.yaml", "run.json", "oof.parquet")
_CURVE_POINTS = 40
_BRIEF_SECONDS = 4


@dataclass
class Tracker:
    """Call `start`, and then `finish` or `fail`. With tracking off they do nothing.

    Each puts the run's record in the outbox, and has the tracking process deliver it. The last two wait for
    that, unless the command `may_leave`, the store is a file, and the user has waived the wait. Then a
    brief run is delivered only once it has ended, since importing MLflow beside it would slow it down.
    """

    settings: Tracking
    warn: Callable[[str], None]
    may_leave: bool = False
    _started: int = field(default_factory=now)
    _record: Record | None = None
    _delay: threading.Timer | None = None

    def __post_init__(self) -> None:
        store = self._store = self.settings.store
        asked = self.settings.wait or self.settings.register is not None
        self._leaves = self.may_leave and store is not None and store.database is not None and not asked

    def start(self, name: str, table: str, parameters: dict[str, str]) -> None:
        if self._store is None or self._record is not None:
            return
        tags = {str(key): str(value) for key, value in self.settings.tags.items()}
        placement = asdict(self.settings.placement(table))
        self._record = Record(name, self._started, placement, parameters, tags, self.settings.register)
        with self._harmless():
            Outbox(self._store.outbox).put(self._record)
            if self._leaves:
                self._delay = threading.Timer(_BRIEF_SECONDS, process.submit, (deliver, self._store))
                self._delay.daemon = True
                self._delay.start()
            else:
                process.submit(deliver, self._store)

    def keep_process_idle(self) -> bool:
        """Puts MLflow's import off until the run has ended. False if it is too late for that."""
        if self._delay is None or self._delay.finished.is_set():
            return False
        self._delay.cancel()
        return True

    def finish(self, run: Run, folder: Path) -> None:
        """`run` is as it was written, and `folder` is where it now lies."""
        if self._store is None or self._record is None:
            return
        info, files = run.info, Outbox(self._store.outbox).files_of(self._record)
        by_model = {f"{model}.{info.metric_name}": value for model, value in run.validation.by_model.items()}
        seeds = run.validation.oof.seeds  # the many more that seconds= adds have no score of their own
        tags = {
            FOLDER_TAG: str(folder.resolve()),
            METRIC_TAG: f"{'max' if info.maximise else 'min'} {safe_key(info.metric_name)}",
            "data_hash": info.data_hash,
            "code_version": info.code_version,
        }
        with self._harmless():
            (files / "artifacts").mkdir(parents=True)
            for name in _ARTIFACTS:  # copies, since the run may be overwritten before they are delivered
                shutil.copyfile(folder / name, files / "artifacts" / name)
            ended = replace(
                self._record,
                status=FINISHED,
                tags=self._record.tags | tags,
                metrics={name: float(value) for name, value in (run.metrics | by_model).items()},
                fits=[_described(run, fit) for fit in run.validation.fits if fit.seed in seeds],
                model=asdict(copy_model(run, folder / "model", files)),
            )
            self._end(self._store, ended)

    def fail(self, error: BaseException) -> None:
        if self._store is None or self._record is None:
            return
        status = KILLED if isinstance(error, KeyboardInterrupt) else FAILED
        note = {"mlflow.note.content": f"```\n{without_password(str(error))[:4000].replace('`', ' ')}\n```"}
        with self._harmless():
            self._end(self._store, replace(self._record, status=status, tags=self._record.tags | note))

    def _end(self, store: Store, record: Record) -> None:
        outbox = Outbox(store.outbox)
        outbox.put(replace(record, ended=now()))
        (process.submit if self._leaves else process.call)(deliver, store)
        if errors := outbox.errors():
            folder = own if (own := outbox.files_of(record)) in errors else next(iter(errors))
            which = "" if folder == own else " for an earlier run"
            self.warn(
                f"MLflow tracking failed{which}, which does not affect "
                f"the run folder: {errors[folder].rstrip('.')}. The next run, or `outfold ui`, tries again. "
                f"To give up, delete {folder}."
            )

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.warn(f"MLflow tracking failed, which does not affect the run folder: {reason_of(error)}")


def _described(run: Run, fit: FitRecord) -> dict[str, Any]:
    validation, metrics = run.validation, {"fit_seconds": fit.seconds}
    if fit.model in validation.by_fit:  # named apart from the parent's, or sorting would mix the two
        score = validation.by_fit[fit.model][fit.fold, validation.oof.seeds.index(fit.seed)]
        metrics[f"fold_{run.info.metric_name}"] = float(score)
    shown = np.linspace(0, len(fit.curve) - 1, min(len(fit.curve), _CURVE_POINTS)).astype(int)
    parameters = {"fold": fit.fold, "model": fit.model, "seed": fit.seed, "reused": fit.reused}
    if fit.rounds:
        parameters["rounds"] = ", ".join(map(str, fit.rounds))
    return {
        "name": f"fold {fit.fold} {fit.model} seed {fit.seed}",
        "seconds": fit.seconds,
        "parameters": {f"fit.{key}": str(value) for key, value in parameters.items()},
        "metrics": metrics,
        "curves": {f"curve_{fit.measure}": [(int(step), float(value)) for step, value in fit.curve[shown]]},
    }
