"""Runs batches on a Dask cluster, which need not share a disk with us."""

import logging
import os
import platform
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count, starmap
from pathlib import Path
from typing import Any, Literal, TypeVar

from joblib import cpu_count

from outfold.engine.cache import Cache
from outfold.engine.jobs import Fit, JobBatch, run_batch
from outfold.errors import UserError
from outfold.hashing.fingerprint import code_version
from outfold.processes import WORKER_VARIABLE, usable_threads
from outfold.tasks.dataset import Dataset

T = TypeVar("T")


@dataclass(frozen=True)
class DaskEngine:
    address: str | None
    cores: int | Literal["auto"]  # of the local cluster that starts when there is no address

    def run(
        self, dataset: Dataset, batches: list[JobBatch], cache: Cache
    ) -> Iterator[tuple[JobBatch, list[Fit]]]:
        from distributed import Client, KilledWorker, as_completed

        with ExitStack() as stack:
            workers = min(cpu_count() if self.cores == "auto" else self.cores, len(batches))
            cluster = self.address or stack.enter_context(_local_cluster(workers))
            try:
                client = stack.enter_context(Client(cluster, timeout=10, set_as_default=False))
            except OSError as error:
                raise UserError(
                    f"No Dask scheduler answers at engine.address={self.address}. Start one."
                ) from error
            # As a task, not scattered: the scheduler keeps it, and can make it again if its worker dies.
            sent = client.submit(_identity, dataset, key=f"dataset-{dataset.cache_key}")
            settings = cache.max_gb, code_version(), number_workers(client.run(_gpus_seen))
            running = {
                client.submit(_run_on_worker, sent, batch, *settings, pure=False): batch for batch in batches
            }
            try:
                for future, fits in as_completed(running, with_results=True, loop=client.loop):
                    for job, fit in zip(running[future].jobs, fits, strict=False):
                        cache.put(job.key, fit)
                    yield running[future], fits
            except KilledWorker as error:
                raise UserError("One fit killed several Dask workers. Give them more memory.") from error

    def map(self, job: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        """In this process: the cluster is left once the fits are done."""
        return starmap(job, arguments)


def number_workers(seen: Mapping[str, Hashable]) -> dict[str, int]:
    """Counts from 0 among the workers that have `seen` the same GPUs, so that they take those in turn."""
    counters: dict[Hashable, Iterator[int]] = defaultdict(count)
    return {address: next(counters[gpus]) for address, gpus in sorted(seen.items())}


@contextmanager
def _local_cluster(workers: int) -> Iterator[Any]:
    import dask
    from distributed import LocalCluster

    # Python's own way to start a process runs the user's script again in it. Loky's does not.
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "loky"}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # else two runs want the same port
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _gpus_seen() -> tuple[str, str | None]:
    return platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES")


def _identity(dataset: Dataset) -> Dataset:
    return dataset


def _run_on_worker(
    dataset: Dataset, batch: JobBatch, max_gb: float, version: str, numbers: Mapping[str, int]
) -> list[Fit] | None:
    from distributed import get_worker

    if code_version() != version:
        raise UserError(
            "A Dask worker has other versions of outfold or its libraries. Install the same on all."
        )
    worker = get_worker()
    # One that has joined since goes by its process id, which spreads them by chance.
    os.environ[WORKER_VARIABLE] = str(numbers.get(worker.address, os.getpid()))
    cache = Cache(str(Path(worker.local_directory, "outfold")), max_gb)
    # Networks seed torch's one random stream, so two fits must never run in one process at once.
    with cache.claim("worker"):
        fits = run_batch(dataset, batch, cache, usable_threads(worker.state.nthreads))
        cache.trim()
    return fits
