"""The unit of work that a process is given: some fits of one fold, which share prepared data."""

import copy
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.data.table import Features, Targets
from outfold.engine.cache import Cache
from outfold.engine.excerpt import Excerpt
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline
from outfold.models.gpus import refusing_full_gpu
from outfold.models.model import FoldData, Model, Trace
from outfold.models.probe import PROBE_ATTRIBUTE, Probe, probe_rows
from outfold.models.stopping import OutOfTimeError, is_past
from outfold.splitters.folds import Fold
from outfold.tasks.dataset import Dataset, Fitted

# With fewer rows each, threads spend longer waiting for each other than working.
_ROWS_A_THREAD = 20_000


class FitName(NamedTuple):
    fold: int
    model: str
    seed: int


@dataclass(frozen=True)
class FitJob:
    """One fit that is wanted."""

    key: str
    name: str
    model: Model
    seed: int
    rounds: tuple[int, ...]
    deadline: float | None = None


@dataclass(frozen=True)
class JobBatch:
    key: str  # of the fold's features
    family: str
    fold: Fold
    jobs: tuple[FitJob, ...]


@dataclass(frozen=True)
class Fit:
    pipeline: Pipeline
    model: Model
    trace: Trace
    seconds: float
    reused: bool = False


def run_batch(
    dataset: Dataset, batch: JobBatch, cache: Cache, threads: int, wait: bool = True
) -> list[Fit] | None:
    """A fit for each job, on the fold's `Excerpt`, up to the first that runs out of time. Without `wait`,
    None if another run has the batch."""
    threads = int(np.clip(len(batch.fold.train) // _ROWS_A_THREAD, 1, threads))
    with cache.claim(f"{batch.key}-{batch.family}", wait) as claimed, threadpool_limits(threads):
        if not claimed:
            return None
        fits, prepared = [], None
        for job in batch.jobs:
            if (fit := cached_fit(cache, job.key)) is None:
                if is_past(job.deadline):
                    break
                if prepared is None:
                    excerpt = Excerpt.for_fold(dataset, batch.fold)
                    batch = replace(batch, fold=excerpt.fold(batch.fold))
                    prepared = _prepare(dataset, excerpt, batch, cache, threads)
                try:
                    fit = _fit(job, batch, *prepared)
                except OutOfTimeError:
                    break
                with _refusing_unpicklable(f"model.{job.name}"):
                    cache.put(job.key, fit)
            fits.append(fit)
        return fits


def cached_fit(cache: Cache, key: str) -> Fit | None:
    fit = cache.get(key)
    return fit and replace(fit, reused=True)


def _prepare(
    whole: Dataset, excerpt: Excerpt, batch: JobBatch, cache: Cache, threads: int
) -> tuple[Pipeline, FoldData]:
    dataset = excerpt.dataset(whole)
    shared = partial(excerpt.shared_features, whole, dataset, cache.get_or_make)
    fold, targets = batch.fold, dataset.weighted_targets(batch.fold.train)
    pipeline, features = cache.get_or_make(batch.key, partial(_make_features, dataset, fold, targets, shared))
    features = replace(features, values=np.asarray(features.values))
    return pickle.loads(pipeline), FoldData(
        features.take(slice(len(fold.train))),
        targets,
        features.take(slice(len(fold.train), None)),
        dataset.weighted_targets(fold.evaluated),
        fold.stops,
        threads,
        restore=partial(dataset.task.restore, table=dataset.table, rows=fold.evaluated),
    )


def _make_features(
    dataset: Dataset, fold: Fold, targets: Targets, shared: Callable[[], Fitted]
) -> tuple[bytes, Features]:
    """Training rows first and evaluation rows after, so that both are views of one mapped file.

    The pipeline goes as bytes, or its arrays would be mapped too, and could not be saved with the model.
    """
    pipeline, features = dataset.fit_features(targets, fold.train, shared())
    if not features.columns:
        raise UserError("No column is left to learn from. Give feature columns, or shorten dataset.ignore.")
    for step in pipeline.steps:
        with _refusing_unpicklable(f"The feature step {type(step).__name__}"):
            pickle.dumps(step)
    return pickle.dumps(pipeline), features.take(np.concatenate([fold.train, fold.evaluated]))


def _fit(job: FitJob, batch: JobBatch, pipeline: Pipeline, data: FoldData) -> Fit:
    start, model, fold = time.perf_counter(), pipeline.adapt(copy.deepcopy(job.model)), batch.fold
    # With one seed for all folds, they would draw the same columns, and that luck would not average out.
    seed = int(np.random.default_rng([job.seed, *fold.valid[:1]]).integers(2**31))
    try:
        with refusing_full_gpu():
            trace = model.fit(replace(data, rounds=job.rounds, deadline=job.deadline), seed)
    except UserError as error:
        raise UserError(f"model.{job.name}: {error}") from error
    if trace is None:
        evaluated = model.predict(data.eval_features) if len(data.eval_features) else np.zeros((0, 1))
        output = np.asarray(evaluated, np.float32)
        probed = output[probe_rows(len(output))]
        trace = Trace(output, probe_outputs=(probed, probed))
    if trace.eval_output.ndim != 2 or not np.isfinite(trace.eval_output).all():
        raise UserError(
            f"model.{job.name} must give finite scores of shape (rows, outputs). Check its settings."
        )
    vars(model)[PROBE_ATTRIBUTE] = _probe(job, batch, model, data, trace)
    return Fit(pipeline, model, trace, time.perf_counter() - start)


def _probe(job: FitJob, batch: JobBatch, model: Model, data: FoldData, trace: Trace) -> Probe:
    """Held rows, with the output that training saw. Where it saw none, as in a refit, the model is asked."""
    evaluated = batch.fold.evaluated
    rows, features = (evaluated, data.eval_features) if len(evaluated) else (batch.fold.train, data.features)
    at = probe_rows(len(rows))
    # A wrapper may hand on its inner model's trace with other scores in it.
    if (
        len(evaluated)
        and trace.probe_outputs
        and np.array_equal(trace.probe_outputs[0], trace.eval_output[at])
    ):
        output = trace.probe_outputs[1]
    else:
        output = np.asarray(model.predict(features.take(at)))
    return Probe(job.key, batch.key, rows[at], features.take(at), output)


@contextmanager
def _refusing_unpicklable(part: str) -> Iterator[None]:
    try:
        yield
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError) as error:
        raise UserError(
            f"{part} cannot be saved ({error}). Keep what it has learned in arrays, tables or plain values."
        ) from error
