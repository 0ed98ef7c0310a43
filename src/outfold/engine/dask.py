"""Runs batches on a Dask cluster, which need not share a disk with us."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any, Literal, TypeVar

from joblib import cpu_count

from outfold.engine.cache import Cache
from outfold.engine.jobs import Fit, JobBatch, run_batch
from outfold.errors import UserError
from outfold.hashing.fingerprint import code_version
from outfold.tasks.dataset import Dataset

T = TypeVar("T")


@dataclass(frozen=True)
class DaskEngine:
    address: str | None
    cores: int | Literal["auto"]  # of the local cluster that starts when there is no address

    def run(
        self, dataset: Dataset, batches: list[JobBatch], cache: Cache
    ) -> Iterator[tuple[JobBatch, list[Fit]]]:
        from distributed import Client, KilledWorker, LocalCluster, as_completed

        with ExitStack() as stack:
            cluster = self.address or stack.enter_context(
                LocalCluster(
                    n_workers=min(cpu_count() if self.cores == "auto" else self.cores, len(batches)),
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    silence_logs=logging.CRITICAL,
                )
            )
            try:
                client = stack.enter_context(Client(cluster, timeout=10, set_as_default=False))
            except OSError as error:
                raise UserError(
                    f"No Dask scheduler answers at engine.address={self.address}. Start one."
                ) from error
            # As a task, not scattered: the scheduler keeps it, and can make it again if its worker dies.
            sent = client.submit(_identity, dataset, key=f"dataset-{dataset.cache_key}")
            running = {
                client.submit(_run_on_worker, sent, batch, cache.max_gb, code_version(), pure=False): batch
                for batch in batches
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


def _identity(dataset: Dataset) -> Dataset:
    return dataset


def _run_on_worker(dataset: Dataset, batch: JobBatch, max_gb: float, version: str) -> list[Fit] | None:
    from distributed import get_worker

    if code_version() != version:
        raise UserError(
            "A Dask worker has other versions of outfold or its libraries. Install the same on all."
        )
    cache = Cache(str(Path(get_worker().local_directory, "outfold")), max_gb)
    # Networks seed torch's one random stream, so two fits must never run in one process at once.
    with cache.claim("worker"):
        fits = run_batch(dataset, batch, cache, get_worker().state.nthreads)
        cache.trim()
    return fits
