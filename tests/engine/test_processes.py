import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from outfold.processes import start_pool, worker_number

START = "import os, signal, time\nfrom outfold.processes import start_pool\npool = start_pool(2, 1)"
# Each runs in a process of its own, because only a process's first pool starts the resource tracker.
INTERRUPT_A_STARTING_WORKER = """
job = pool.submit(abs, -1)
for worker in pool._processes:
    os.kill(worker, signal.SIGINT)
assert job.result() == 1
"""
KILL_WITH_JOBS_WAITING = """
jobs = [pool.submit(time.sleep, 60) for _ in range(20)]
while not jobs[4].running() or pool._call_queue.full():  # until a worker has made room in the queue
    time.sleep(0.01)
pool.shutdown(kill_workers=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize(
    "script", [INTERRUPT_A_STARTING_WORKER, KILL_WITH_JOBS_WAITING], ids=["start", "end"]
)
def test_interrupting_a_pool_prints_nothing(script):
    done = subprocess.run([sys.executable, "-c", START + script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_each_worker_of_a_pool_takes_another_gpu():
    devices = set()
    with start_pool(3, 1) as pool:
        while len(devices) < 3:  # one worker may take every job while the others start
            devices |= set(pool.map(lambda _: (os.getpid(), worker_number() % 3), range(30)))
    assert sorted(device for _, device in devices) == [0, 1, 2]


def test_workers_end_when_their_parent_is_killed():
    script = f"{START}\nprint(pool.submit(os.getpid).result(), flush=True)\ntime.sleep(60)"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        worker.parent().kill()  # on Windows, `parent` may be only the environment's launcher
        with suppress(psutil.NoSuchProcess):
            deadline = time.monotonic() + 60
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.05)


@pytest.mark.slow
def test_dask_starts_from_a_script_with_no_main_guard(make_table):
    make_table(100).to_csv("my.csv", index=False)
    words = [
        "model=linear",
        "features=raw",
        "splitter.folds=2",
        "engine=dask",
        "engine.cores=1",
        "tracking=none",
    ]
    Path("script.py").write_text(f"import outfold\nprint('started')\noutfold.train('my.csv', 'y', {words})")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")
