"""How much memory a run needs, and how much it may have."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from outfold.features.pipeline import Pipeline
from outfold.tasks.dataset import Dataset

_LIBRARIES_BYTES = 0.5e9
_COPIES_OF_FEATURES = 2.2  # the matrix itself, and the next step's output or the bins and tensors made of it
_PROBE_ROWS = 500
_SMALL_TABLE_BYTES = 50e6


def feature_bytes(dataset: Dataset) -> float:
    """The size of a fold's features at their widest, found by running the steps on a few rows."""
    table = dataset.table
    if table.features.values.nbytes < _SMALL_TABLE_BYTES:
        return 4 * table.features.values.nbytes
    rows = dataset.rows[:: -(-len(dataset.rows) // _PROBE_ROWS)]
    sample, widest = dataset.task.visible(table.take(rows)), 0
    for step in dataset.pipeline.steps:
        _, features = Pipeline((step,)).fit_transform(
            sample, dataset.weighted_targets(rows), np.arange(len(rows))
        )
        sample, widest = replace(sample, features=features), max(widest, features.values.nbytes)
    return widest * len(table) / len(rows)


def worker_bytes(features: float) -> float:
    return _LIBRARIES_BYTES + _COPIES_OF_FEATURES * features


def available_bytes() -> float:
    """What the machine has free, or less under a container's or a ulimit's cap."""
    process, limits = psutil.Process(), [psutil.virtual_memory().available]
    used = process.memory_info()
    for cap in _cgroup_caps():
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(cap.read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (cap_bytes := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap_bytes - used.vms)
    return max(min(limits), 0)


def _cgroup_caps() -> Iterator[Path]:
    """The files that may cap this process: its own cgroup's and those above it, in both versions."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            own = Path(line.split(":", 2)[2].lstrip("/"))
            for group in (own, *own.parents):
                yield Path("/sys/fs/cgroup", group, "memory.max")
                yield Path("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")
