import subprocess
import sys

import pytest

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


@pytest.mark.parametrize(
    "script", [INTERRUPT_A_STARTING_WORKER, KILL_WITH_JOBS_WAITING], ids=["start", "end"]
)
def test_interrupting_a_pool_prints_nothing(script):
    start = "import os, signal, time\nfrom outfold.processes import start_pool\npool = start_pool(2, 1)"
    done = subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
