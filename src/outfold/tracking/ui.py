"""MLflow's own UI, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import psutil

from outfold.errors import UserError
from outfold.tracking.store import Store, mark_abandoned

_HOST = "127.0.0.1"
_VIEW = "best-first"
_RECENT_RUNS = 50


def runs_link(store: Store, address: str) -> str:
    """Opens the table of runs, best first by the latest run's metric, with the overrides as columns."""
    client, experiment = store.connect()
    mark_abandoned(client, experiment)
    recent = client.search_runs([experiment], "tags.outfold.metric != ''", max_results=_RECENT_RUNS)
    direction, _, metric = (recent[0].data.tags["outfold.metric"] if recent else "max mcc").partition(" ")
    keys = sorted(
        {key for run in recent for key in run.data.params if key.startswith(("override.", "sweep"))}
    )
    varying = [key for key in keys if len({run.data.params.get(key) for run in recent}) > 1]
    columns = [f"metrics.`{metric}{end}`" for end in ("", "_low", "_high")]
    view = {
        "orderByKey": columns[0],
        "orderByAsc": direction == "min",
        "searchFilter": "params.metric != ''",  # parents only: sorted by a metric, children do not nest
        "selectedColumns": columns + [f"params.`{key}`" for key in varying],
    }
    # A link can carry the order, but only a saved view can carry the columns.
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{_VIEW}", json.dumps(view))
    query = urlencode({"workflowType": "machine_learning", "viewStateShareKey": _VIEW})
    return f"{address.rstrip('/')}/#/experiments/{experiment}/runs?{query}"


@contextmanager
def serve(store: Store, port: int) -> Iterator[tuple[str, subprocess.Popen]]:
    """Gives the address once it answers, and ends the server afterwards."""
    if _answers(port):
        raise UserError(f"Port {port} is in use. Choose another, as in port={port + 1}.")
    store.connect()
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", store.uri]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1"]
    environment = os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # it would start a dozen idle processes
    }
    server = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise UserError("MLflow's server did not start. Run `mlflow server` by hand to see why.")
            time.sleep(0.1)
        yield f"http://{_HOST}:{port}", server
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [*psutil.Process(server.pid).children(recursive=True), psutil.Process(server.pid)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
            psutil.wait_procs(family, timeout=10)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
