"""Runs batches on this machine's cores."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap
from typing import Any, Literal, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from outfold.engine.cache import Cache
from outfold.engine.jobs import Fit, JobBatch, run_batch
from outfold.engine.memory import available_bytes, feature_bytes, worker_bytes
from outfold.errors import UserError
from outfold.models.lightgbm import LightGBM
from outfold.models.linear import Linear
from outfold.processes import start_pool, usable_threads
from outfold.tasks.dataset import Dataset

T = TypeVar("T")

# A fit this large keeps several threads busy, and threads share its memory where processes cannot.
_LARGE_FEATURES_BYTES = 1.5e9
_THREADS_FOR_LARGE = 4
_TRIES = 3
_BRIEF_CELLS = 200_000  # summed over the fits: about a second of LightGBM
# At most one pool, under its workers, threads and import path. It is kept between runs, so that a sweep
# imports its libraries once.
_warm: dict[tuple[int, int, tuple[str, ...]], ProcessPoolExecutor] = {}


@dataclass(frozen=True)
class LocalEngine:
    cores: int | Literal["auto"]
    memory_gb: float | Literal["auto"]

    def run(
        self, dataset: Dataset, batches: list[JobBatch], cache: Cache
    ) -> Iterator[tuple[JobBatch, list[Fit]]]:
        cores = cpu_count() if self.cores == "auto" else max(self.cores, 1)
        workers = self._workers(dataset, cores)
        if min(workers, len(batches)) == 1 or (self.cores == "auto" and _is_brief(dataset, batches)):
            yield from _in_this_process(dataset, batches, cache, usable_threads(cores))
            return
        waiting = {id(batch): batch for batch in batches}
        for _ in range(_TRIES):
            try:
                for batch, fits in _in_workers(dataset, list(waiting.values()), cache, workers, cores):
                    del waiting[id(batch)]
                    yield batch, fits
            except BrokenExecutor:  # a worker was killed, most often for its memory
                workers = max(workers // 2, 1)
            else:
                return
        raise UserError(
            f"A worker process died {_TRIES} times, probably for lack of memory. Lower engine.cores or "
            "engine.memory_gb, and run again: finished fits are kept."
        )

    def map(self, job: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        """Starts the jobs on the workers of the last fits. Without those, they run in this process."""
        for (_, _, import_path), pool in _warm.items():
            if self.cores != 1 and import_path == tuple(sys.path):
                with suppress(BrokenExecutor):
                    running = [pool.submit(job, *each) for each in arguments]
                    return (_result(one, job, each) for one, each in zip(running, arguments, strict=True))
        return starmap(job, arguments)

    def _workers(self, dataset: Dataset, cores: int) -> int:
        features = feature_bytes(dataset)
        need, free = worker_bytes(features), available_bytes()
        if self.memory_gb != "auto":
            free = self.memory_gb * 1e9 - dataset.table.features.values.nbytes
        if need > free:
            raise UserError(
                f"A fit needs about {need / 1e9:.1f} GB of memory, and {max(free, 0) / 1e9:.1f} GB is free. "
                "Use fewer rows or features; engine.memory_gb overrules what is free."
            )
        wanted = cores // usable_threads(_THREADS_FOR_LARGE) if features > _LARGE_FEATURES_BYTES else cores
        return max(min(wanted, int(free // need)), 1)


def _is_brief(dataset: Dataset, batches: list[JobBatch]) -> bool:
    """Whether the fits would be done here before new workers had imported their libraries."""
    jobs = [job for batch in batches for job in batch.jobs]
    cells = len(jobs) * dataset.table.features.values.size * dataset.targets.y.shape[1]
    return not _warm and all(type(job.model) in (LightGBM, Linear) for job in jobs) and cells < _BRIEF_CELLS


def _in_this_process(
    dataset: Dataset, batches: list[JobBatch], cache: Cache, threads: int
) -> Iterator[tuple[JobBatch, list[Fit]]]:
    # What another run is at work on goes to the back of the queue, so parallel runs share the work out.
    queue = [(batch, False) for batch in batches]
    for batch, patient in queue:
        if (fits := run_batch(dataset, batch, cache, threads, patient)) is None:
            queue.append((batch, True))
        else:
            yield batch, fits


def _in_workers(
    dataset: Dataset, batches: list[JobBatch], cache: Cache, workers: int, cores: int
) -> Iterator[tuple[JobBatch, list[Fit]]]:
    workers = min(workers, len(batches))
    threads = usable_threads(cores // workers)
    pool, key = _pool(workers, threads), f"dataset-{dataset.cache_key}"
    cache.get_or_make(key, lambda: dataset)
    try:
        running = {pool.submit(_run_mapped, key, batch, cache, threads): batch for batch in batches}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch = running.pop(future)
                if (fits := future.result()) is None:
                    running[pool.submit(run_batch, dataset, batch, cache, threads)] = batch
                else:
                    yield batch, fits
    except BaseException:
        _warm.clear()
        pool.shutdown(kill_workers=True)
        raise


def _pool(workers: int, threads: int) -> ProcessPoolExecutor:
    if (key := (workers, threads, tuple(sys.path))) not in _warm:
        _warm.clear()
        _warm[key] = start_pool(workers, threads)
    return _warm[key]


def _result(running: Future[T], job: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    try:
        return running.result()
    except BrokenExecutor:  # its worker was killed
        return job(*arguments)


def _run_mapped(key: str, batch: JobBatch, cache: Cache, threads: int) -> list[Fit] | None:
    """Reads the dataset from the cache, where all workers share one copy. None if it must be sent."""
    dataset = cache.get(key, mapped=True)
    return dataset and run_batch(dataset, batch, cache, threads, wait=False)
