"""Worker processes that start clean, and never outlive the process that started them."""

import atexit
import os
import queue
import re
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import current_process, resource_tracker
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor

from outfold.startup import take_over_process

WORKER_VARIABLE = "OUTFOLD_WORKER"  # the number of a worker that is not of a pool

_IDLE_SECONDS = 300


class _Pool(ProcessPoolExecutor):
    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future:
        """Workers start here and inherit the mask, so Ctrl-C cannot reach one that is still importing."""
        if sys.platform == "win32":
            return super().submit(job, *arguments)
        resource_tracker.ensure_running()  # else the first worker starts it, which clears the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super().submit(job, *arguments)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def shutdown(self, wait: bool = True, kill_workers: bool = False) -> None:
        """In killing, loky drops the waiting jobs but not their ids, and its thread dies of a KeyError."""
        with suppress(queue.Empty):
            while kill_workers:
                self._work_ids.get_nowait()
        super().shutdown(wait, kill_workers)


def start_pool(workers: int, threads: int) -> ProcessPoolExecutor:
    """Spawned, not forked: a fork hangs once OpenMP has started."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    return _Pool(
        workers, timeout=_IDLE_SECONDS, initializer=_follow_parent, initargs=(os.getpid(),), env=limits
    )


def worker_number() -> int:
    """Differs by one from each worker of a pool to the next. It is 0 in a process that is no worker."""
    named = re.search(r"\d+$", os.environ.get(WORKER_VARIABLE) or current_process().name)
    return int(named[0]) if named else 0


def usable_threads(wanted: int) -> int:
    """One on macOS, where torch and LightGBM each bring an OpenMP runtime, whose threads crash together."""
    return 1 if sys.platform == "darwin" else wanted


def _follow_parent(pid: int) -> None:
    def exit_when_orphaned() -> None:
        # Not by os.getppid(), which on Windows stays as it was when the parent has gone.
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    take_over_process()
    atexit.register(os._exit, 0)  # its results are sent, and unloading torch takes a second
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and ends us
    threading.Thread(target=exit_when_orphaned, daemon=True).start()
