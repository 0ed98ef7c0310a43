"""How much memory a run needs, and how much it may have."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from outfold.engine.problem import Problem

_LIBRARIES_BYTES = 0.5e9
_COPIES_OF_FEATURES = 2.2  # the matrix itself, and the next step's output or the bins and tensors made of it
_PROBE_ROWS = 500
_SMALL_TABLE_BYTES = 20e6


def feature_bytes(problem: Problem) -> float:
    """The size of one fold's features, found by running the steps on a few rows."""
    table = problem.table
    if table.features.values.nbytes < _SMALL_TABLE_BYTES:
        return 4 * table.features.values.nbytes
    rows = problem.rows[:: -(-len(problem.rows) // _PROBE_ROWS)]
    sample = problem.task.visible(table.take(rows))
    _, features = problem.pipeline.fit_transform(sample, problem.weighted_targets(rows), np.arange(len(rows)))
    return features.values.nbytes * len(table) / len(rows)


def worker_bytes(features: float) -> float:
    return _LIBRARIES_BYTES + _COPIES_OF_FEATURES * features


def available_bytes() -> float:
    """What the machine has free, or less under a container's or a ulimit's cap."""
    process, limits = psutil.Process(), [psutil.virtual_memory().available]
    used = process.memory_info()
    for cap in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # no cgroup, or "max"
            limits.append(int(Path(cap).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (cap_bytes := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap_bytes - used.vms)
    return max(min(limits), 0)
