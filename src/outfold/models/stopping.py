"""Early stopping in which no row helps to pick the round that it is scored by."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outfold.metrics.catalogue import MetricSpec, find_metric
from outfold.models.losses import row_losses
from outfold.models.model import FoldData, Stop, Trace
from outfold.models.probe import probe_rows


@dataclass
class _Judge:
    """One set of rows, with a patience of its own."""

    stop: Stop
    best: float = -np.inf
    best_round: int = 0
    waiting: bool = True


class EarlyStopping:
    """Call `should_stop` after a round, and keep the model as it was at `best_round`."""

    def __init__(self, data: FoldData, stop_on: MetricSpec, patience: int, spread: float = 1.0) -> None:
        self._data, self._patience, self._spread = data, patience, spread
        self._metric = None if stop_on == "loss" else find_metric(stop_on, data.targets.task)
        rows = np.arange(len(data.held_features))
        self._whole = _Judge(Stop(rows, rows[:0]))  # picks the saved model's round, and scores nothing
        self._judges = [*(_Judge(stop) for stop in data.stops), self._whole]
        self._output = np.zeros(data.held_targets.y.shape, np.float32)
        self._curve: list[tuple[int, float]] = []
        self._probe_rows = probe_rows(len(rows))
        self.probe_output: np.ndarray | None = None  # of the held rows at `probe_rows`, at the best round

    @property
    def best_round(self) -> int:
        return self._whole.best_round

    @property
    def trace(self) -> Trace:
        probe = None if self.probe_output is None else (self._output[self._probe_rows], self.probe_output)
        return Trace(self._output, (self.best_round,), tuple(self._curve), probe)

    def should_stop(self, done: int, predict_held: Callable[[], np.ndarray]) -> bool:
        if self._data.rounds:
            self._whole.best_round = done
            return done >= self._data.rounds[0]
        output = predict_held()
        merit = self._merit_of(output)
        for judge in self._judges:
            value = merit(judge.stop.judges)
            if judge.waiting and (value > judge.best or not judge.best_round):
                judge.best, judge.best_round = value, done
                self._output[judge.stop.scored] = output[judge.stop.scored]
            judge.waiting &= done - judge.best_round < self._patience
        if self.best_round == done:
            self.probe_output = output[self._probe_rows]
        self._curve.append((done, value * (self._metric.sign if self._metric else -1)))
        return not any(judge.waiting for judge in self._judges)

    def _merit_of(self, output: np.ndarray) -> Callable[[np.ndarray], float]:
        held, metric = self._data.held_targets, self._metric
        if metric is None:
            losses = row_losses(held, output, self._spread)
            return lambda rows: -float(losses[rows].mean(dtype=np.float64))
        score = self._data.restore(output)
        return lambda rows: metric.merit(held.task, held.truth.take(rows), score[rows])
