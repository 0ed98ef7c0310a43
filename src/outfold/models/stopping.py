"""Early stopping in which no row helps to pick the round that it is scored by."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outfold.metrics.catalogue import MetricSpec, find_metric
from outfold.models.losses import row_losses
from outfold.models.model import FoldData, StoppingSplit, Trace
from outfold.models.probe import probe_rows


class OutOfTimeError(Exception):
    """A fit is given up, not cut short: what the cache holds must not depend on the clock."""


def is_past(deadline: float | None) -> bool:
    return deadline is not None and time.time() > deadline


def require_time(deadline: float | None) -> None:
    if is_past(deadline):
        raise OutOfTimeError


@dataclass
class _Monitor:
    """One set of rows, with a patience of its own."""

    stop: StoppingSplit
    best: float = -np.inf
    best_round: int = 0
    waiting: bool = True


class EarlyStopping:
    """Call `should_stop` after a round, and keep the model as it was at `best_round`."""

    def __init__(
        self,
        data: FoldData,
        stop_on: MetricSpec,
        patience: int,
        spread: float = 1.0,
        patience_share: float = 0,
    ) -> None:
        self._data, self._spread, self._patience, self._patience_share = (
            data,
            spread,
            patience,
            patience_share,
        )
        self._metric = None if stop_on == "loss" else find_metric(stop_on, data.targets.task)
        self._measure = self._metric.name if self._metric else f"{data.targets.loss}_loss"
        rows = np.arange(len(data.eval_features))
        # Picks the saved model's round, and scores nothing.
        self._whole = _Monitor(StoppingSplit(rows, rows[:0]))
        self._monitors = [*(_Monitor(stop) for stop in data.stops), self._whole]
        self._output = np.zeros(data.eval_targets.y.shape, np.float32)
        self._curve: list[tuple[int, float]] = []
        self._probe_rows = probe_rows(len(rows))
        # Of the evaluation rows at `probe_rows`, at the best round.
        self.probe_output: np.ndarray | None = None

    @property
    def best_round(self) -> int:
        return self._whole.best_round

    @property
    def trace(self) -> Trace:
        probe = None if self.probe_output is None else (self._output[self._probe_rows], self.probe_output)
        return Trace(self._output, (self.best_round,), tuple(self._curve), probe, self._measure)

    def should_stop(self, done: int, predict_eval: Callable[[], np.ndarray]) -> bool:
        require_time(self._data.deadline)
        if self._data.rounds:
            self._whole.best_round = done
            return done >= self._data.rounds[0]
        output = predict_eval()
        signed_value = self._signed_value_of(output)
        for monitor in self._monitors:
            value = signed_value(monitor.stop.stopping_rows)
            if monitor.waiting and (value > monitor.best or not monitor.best_round):
                monitor.best, monitor.best_round = value, done
                self._output[monitor.stop.scored] = output[monitor.stop.scored]
            patience = max(self._patience, self._patience_share * monitor.best_round)
            monitor.waiting &= done - monitor.best_round < patience
        if self.best_round == done:
            self.probe_output = output[self._probe_rows]
        self._curve.append((done, value * (self._metric.sign if self._metric else -1)))
        return not any(monitor.waiting for monitor in self._monitors)

    def _signed_value_of(self, output: np.ndarray) -> Callable[[np.ndarray], float]:
        evaluated, metric = self._data.eval_targets, self._metric
        if metric is None:
            losses = row_losses(evaluated, output, self._spread)
            return lambda rows: -float(losses[rows].mean(dtype=np.float64))
        score = self._data.restore(output)
        return lambda rows: metric.signed_value(evaluated.task, evaluated.truth.take(rows), score[rows])
