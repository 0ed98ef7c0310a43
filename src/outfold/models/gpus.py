"""Which GPU a worker takes, and the error for one that is full. Nothing here imports torch."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from outfold.errors import UserError
from outfold.processes import worker_number

# As torch, cuBLAS, XGBoost and CatBoost say it. They share no type of error.
_FULL = re.compile(
    r"(CUDA|HIP|MPS backend)\b.{0,20}out of memory|cudaErrorMemoryAllocation|CUBLAS_STATUS_ALLOC_FAILED"
)


def own_gpu(gpus: int) -> str:
    """The device of this process, where workers take so many GPUs in turn."""
    return f"cuda:{worker_number() % gpus}" if gpus else "cpu"


def visible_gpus() -> int:
    """How many the driver lists, or fewer under CUDA_VISIBLE_DEVICES, whose list ends at a negative entry."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return _listed_gpus()
    return min(len(re.findall(r"[^,\s]+", re.split(r"(?:^|,)\s*-", chosen)[0])), _listed_gpus())


@contextmanager
def refusing_full_gpu() -> Iterator[None]:
    """Turns a library's error for a GPU with no memory left into a UserError."""
    try:
        yield
    except Exception as error:
        if not _FULL.search(f"{error} {error.__cause__}"):
            raise
        raise UserError(
            "The GPU ran out of memory. Lower engine.cores, so that fewer fits share it; lower a network's "
            "batch_size; or give this model device=cpu. Finished fits are kept."
        ) from error


@cache
def _listed_gpus() -> int:
    if (program := shutil.which("nvidia-smi")) is None:
        return 0
    listing = subprocess.run([program, "--list-gpus"], capture_output=True, text=True, check=False).stdout
    return len(re.findall(r"^GPU \d", listing, re.MULTILINE))
