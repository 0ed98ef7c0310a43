"""MLflow's own UI, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from outfold.errors import UserError
from outfold.tracking.store import Store
from outfold.tracking.views import HOST


@contextmanager
def serve(store: Store, port: int) -> Iterator[subprocess.Popen]:
    """Gives the server once it answers, and ends it afterwards."""
    if _answers(port):
        raise UserError(f"Port {port} is in use. Choose another, as in port={port + 1}.")
    store.connect()  # makes the database, which the server would do without a lock
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--backend-store-uri",
        store.mlflow_uri,
        "--app-name",
        "outfold",
    ]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    environment = os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # it would start a dozen idle processes
    }
    server = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise UserError(
                    "MLflow's server did not start. Run `mlflow server --app-name outfold` to see why."
                )
            time.sleep(0.1)
        yield server
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [*psutil.Process(server.pid).children(recursive=True), psutil.Process(server.pid)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
            psutil.wait_procs(family, timeout=10)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
