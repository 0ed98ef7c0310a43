"""Sends Ctrl-C or SIGKILL to a run at random moments, and checks what is left each time.

python scripts/fault_study.py [--moments 20]
"""

import argparse
import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import outfold

WORK = ["dataset.rows=6000", "dataset.features=24", "model=[lightgbm,linear]", "hydra.run.dir=run"]
TRAIN = [Path(sys.executable).with_name("outfold"), "train", *WORK, "tracking.wait=true"]


def processes_in(folder: str) -> list[psutil.Process]:
    others = (each for each in psutil.process_iter(["cwd", "status"]) if each.pid != os.getpid())
    return [each for each in others if each.info["cwd"] == folder and each.info["status"] != "zombie"]


def faults_after(sent: signal.Signals, seconds: float, expected) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), Path("log").open("w") as log:
        process = subprocess.Popen(TRAIN, stdout=log, stderr=log, start_new_session=True)
        time.sleep(seconds)
        (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)  # a terminal signals the group
        process.wait()
        psutil.wait_procs(processes_in(scratch), timeout=15)  # the tracking process finishes its record
        faults = [f"left {each.cmdline()[-3:]}" for each in processes_in(scratch)]
        faults += ["a traceback"] * ("Traceback" in Path("log").read_text())
        if not Path("run/metrics.json").exists():
            again = subprocess.run(TRAIN, capture_output=True, text=True, check=False)
            faults += [again.stderr] * (again.returncode != 0 or "tracking failed" in again.stderr)
            with contextlib.closing(sqlite3.connect("outputs/mlflow.db")) as database:
                faults += [
                    f"{name} RUNNING"
                    for (name,) in database.execute("SELECT name FROM runs WHERE status = 'RUNNING'")
                ]
        return faults + ["other scores"] * (not outfold.load("run").oof.equals(expected))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=int, default=20)
    moments, rng, failed = parser.parse_args().moments, random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        start = time.perf_counter()
        subprocess.run(TRAIN, capture_output=True, check=True)
        whole, expected = time.perf_counter() - start, outfold.load("run").oof
    for number in range(moments):
        sent, seconds = (signal.SIGINT, signal.SIGKILL)[number % 2], whole * (number + rng.random()) / moments
        faults = faults_after(sent, seconds, expected)
        print(f"{sent.name} at {seconds:.1f} s: {'; '.join(faults) or 'sound'}", flush=True)
        failed += bool(faults)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
