"""The unit of work that a process is given: some fits of one fold, which share prepared data."""

import copy
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.data.table import Features, Targets
from outfold.engine.cache import Cache
from outfold.engine.problem import Problem
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline
from outfold.models.model import FoldData, Model, Trace
from outfold.models.probe import PROBE_ATTRIBUTE, Probe, probe_rows
from outfold.splitters.folds import Fold

# With fewer rows each, threads spend longer waiting for each other than working.
_ROWS_A_THREAD = 20_000


@dataclass(frozen=True)
class Order:
    """One fit that is wanted."""

    key: str
    name: str
    model: Model
    seed: int
    rounds: tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    key: str  # of the fold's features
    family: str
    fold: Fold
    orders: tuple[Order, ...]


@dataclass(frozen=True)
class Fit:
    pipeline: Pipeline
    model: Model
    trace: Trace
    seconds: float
    reused: bool = False


def run_batch(
    problem: Problem, batch: Batch, cache: Cache, threads: int, wait: bool = True
) -> list[Fit] | None:
    """A fit for each order. Without `wait`, gives None if another run is at work on the same batch."""
    threads = int(np.clip(len(batch.fold.train) // _ROWS_A_THREAD, 1, threads))
    with cache.claim(f"{batch.key}-{batch.family}", wait) as claimed, threadpool_limits(threads):
        if not claimed:
            return None
        fits, prepared = [], None
        for order in batch.orders:
            if (fit := cached_fit(cache, order.key)) is None:
                prepared = prepared or _prepare(problem, batch, cache, threads)
                fit = _fit(order, batch, *prepared)
                with _refusing_unpicklable(f"model.{order.name}"):
                    cache.put(order.key, fit)
            fits.append(fit)
        return fits


def cached_fit(cache: Cache, key: str) -> Fit | None:
    fit = cache.get(key)
    return fit and replace(fit, reused=True)


def _prepare(problem: Problem, batch: Batch, cache: Cache, threads: int) -> tuple[Pipeline, FoldData]:
    fold, targets = batch.fold, problem.weighted_targets(batch.fold.train)
    pipeline, features = cache.get_or_make(batch.key, partial(_make_features, problem, fold, targets))
    features = replace(features, values=np.asarray(features.values))
    return pickle.loads(pipeline), FoldData(
        features.take(slice(len(fold.train))),
        targets,
        features.take(slice(len(fold.train), None)),
        problem.weighted_targets(fold.held),
        fold.stops,
        threads,
        restore=partial(problem.task.restore, table=problem.table, rows=fold.held),
    )


def _make_features(problem: Problem, fold: Fold, targets: Targets) -> tuple[bytes, Features]:
    """Training rows first and held rows after, so that both are views of one mapped file.

    The pipeline goes as bytes, or its arrays would be mapped too, and could not be saved with the model.
    """
    pipeline, features = problem.pipeline.fit_transform(
        problem.task.visible(problem.table), targets, fold.train, problem.structure
    )
    if not features.columns:
        raise UserError("No column is left to learn from. Give feature columns, or shorten dataset.ignore.")
    for step in pipeline.steps:
        with _refusing_unpicklable(f"The feature step {type(step).__name__}"):
            pickle.dumps(step)
    return pickle.dumps(pipeline), features.take(np.concatenate([fold.train, fold.held]))


def _fit(order: Order, batch: Batch, pipeline: Pipeline, data: FoldData) -> Fit:
    start, model, fold = time.perf_counter(), copy.deepcopy(order.model), batch.fold
    # With one seed for all folds, they would draw the same columns, and that luck would not average out.
    seed = int(np.random.default_rng([order.seed, *fold.valid[:1]]).integers(2**31))
    try:
        trace = model.fit(replace(data, rounds=order.rounds), seed)
    except UserError as error:
        raise UserError(f"model.{order.name}: {error}") from error
    if trace is None:
        held = model.predict(data.held_features) if len(data.held_features) else np.zeros((0, 1))
        output = np.asarray(held, np.float32)
        probed = output[probe_rows(len(output))]
        trace = Trace(output, probe_outputs=(probed, probed))
    if trace.held_output.ndim != 2 or not np.isfinite(trace.held_output).all():
        raise UserError(
            f"model.{order.name} must give finite scores of shape (rows, outputs). Check its settings."
        )
    vars(model)[PROBE_ATTRIBUTE] = _probe(order, batch, model, data, trace)
    return Fit(pipeline, model, trace, time.perf_counter() - start)


def _probe(order: Order, batch: Batch, model: Model, data: FoldData, trace: Trace) -> Probe:
    """Held rows, with the output that training saw. Where it saw none, as in a refit, the model is asked."""
    held = batch.fold.held
    rows, features = (held, data.held_features) if len(held) else (batch.fold.train, data.features)
    at = probe_rows(len(rows))
    # A wrapper may hand on its inner model's trace with other scores in it.
    if len(held) and trace.probe_outputs and np.array_equal(trace.probe_outputs[0], trace.held_output[at]):
        output = trace.probe_outputs[1]
    else:
        output = np.asarray(model.predict(features.take(at)))
    return Probe(order.key, batch.key, rows[at], features.take(at), output)


@contextmanager
def _refusing_unpicklable(part: str) -> Iterator[None]:
    try:
        yield
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError) as error:
        raise UserError(
            f"{part} cannot be saved ({error}). Keep what it has learned in arrays, tables or plain values."
        ) from error
