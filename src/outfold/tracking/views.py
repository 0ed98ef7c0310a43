"""Links to MLflow's table of runs: best first, with the metric and what varies as its first columns."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from outfold.tracking.addresses import without_password
from outfold.tracking.delivery import deliver
from outfold.tracking.keys import safe_key
from outfold.tracking.record import METRIC_TAG
from outfold.tracking.store import Store

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

HOST = "127.0.0.1"
PAGE = "/outfold"  # where `outfold ui` serves view.html
_RECENT_RUNS, _MOST_TABLES, _MOST_SWEEPS, _MOST_METRICS = 200, 8, 5, 3
_LETTER_PIXELS = 7
_PARENTS = "params.metric != ''"  # sorted by a metric, children do not nest


def recent_links(store: Store, port: int) -> list[tuple[str, str]]:
    """A title and a link for each of the latest tables, and then sweeps. The latest comes first."""
    with store.connected() as client:
        deliver(store)
        names = {each.experiment_id: each.name for each in client.search_experiments()}
        runs = _scored_runs(client, list(names))
        tables = dict.fromkeys(run.info.experiment_id for run in runs)
        sweeps = dict.fromkeys((run.info.experiment_id, run.data.params.get("sweep")) for run in runs)
        links = [(names[each], _link(client, each)) for each in list(tables)[:_MOST_TABLES]]
        links += [
            (f"sweep {sweep}", _link(client, each, sweep))
            for each, sweep in [pair for pair in sweeps if pair[1]][:_MOST_SWEEPS]
        ]
    return [(title, _page(store, port) + link) for title, link in links] or [("", _page(store, port))]


def sweep_links(store: Store, sweep: str, port: int) -> list[str]:
    """One for each table that the sweep ran on."""
    with store.connected() as client:
        runs = _scored_runs(client, [each.experiment_id for each in client.search_experiments()], sweep)
        tables = dict.fromkeys(run.info.experiment_id for run in runs)
        return [_page(store, port) + _link(client, each, sweep) for each in tables]


def _page(store: Store, port: int) -> str:
    if store.is_server:
        return without_password(store.uri).replace(":***@", "@").rstrip("/") + "/"
    return f"http://{HOST}:{port}{PAGE}"


def _link(client: "MlflowClient", experiment: str, sweep: str | None = None) -> str:
    """Saves the view, since a link alone cannot carry columns."""
    runs = _scored_runs(client, [experiment], sweep)
    metrics = list(dict.fromkeys(run.data.tags[METRIC_TAG].partition(" ")[2] for run in runs))
    widths = {f"params.`{key}`": _LETTER_PIXELS * len(key) + 40 for key in _varying(runs)}
    columns = [f"metrics.`{key}`" for key in metrics[:_MOST_METRICS]]
    columns += [*widths, *(f"metrics.`{metrics[0]}_{end}`" for end in ("low", "high"))]
    view = {
        "orderByKey": columns[0],
        "orderByAsc": runs[0].data.tags[METRIC_TAG].startswith("min "),
        "searchFilter": _PARENTS if sweep is None else _in_sweep(sweep),
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": widths,
    }
    key = "best-first" if sweep is None else safe_key(f"sweep-{sweep}")[:200]
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{key}", json.dumps(view))
    query = urlencode({"workflowType": "machine_learning", "viewStateShareKey": key})
    return f"#/experiments/{experiment}/runs?{query}"


def _scored_runs(client: "MlflowClient", experiments: list[str], sweep: str | None = None) -> Sequence["Run"]:
    """The latest first."""
    scored = f"tags.`{METRIC_TAG}` != ''"
    condition = scored if sweep is None else f"{scored} and {_in_sweep(sweep)}"
    return client.search_runs(experiments, condition, max_results=_RECENT_RUNS)


def _in_sweep(sweep: str) -> str:
    return f'params.sweep = "{sweep}"' if "'" in sweep else f"params.sweep = '{sweep}'"


def _varying(runs: Sequence["Run"]) -> list[str]:
    """The overrides that differ between the runs, those that changed most lately first."""
    latest = runs[0].data.params
    changed = (
        key
        for run in runs
        for key in sorted(latest.keys() | run.data.params.keys())
        if key.startswith("override.") and run.data.params.get(key) != latest.get(key)
    )
    return list(dict.fromkeys(changed))
