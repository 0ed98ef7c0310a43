"""Brings what older releases saved up to date, as plain data, before any object is built from it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from outfold.runs.parts import MOVED

# Edits in place a part's attributes as state.json holds them, or the content of run.json or config.yaml.
Change = Callable[[dict[str, Any]], None]


def add(key: str, value: Any) -> Change:
    """Gives `key` the `value` where it is missing. A key `a.b` is added only where there is an `a`."""
    *parents, name = key.split(".")

    def change(state: dict[str, Any]) -> None:
        if (holder := _below(state, parents)) is not None:
            holder.setdefault(name, value)

    return change


def rename(key: str, new_name: str) -> Change:
    """Renames the last word of `key`, and keeps its value."""
    *parents, name = key.split(".")

    def change(state: dict[str, Any]) -> None:
        if (holder := _below(state, parents)) is not None and name in holder:
            holder[new_name] = holder.pop(name)

    return change


def _resolve_mlp_sizes(state: dict[str, Any]) -> None:
    """Format 1 kept `auto`, and applied these rules each time that it loaded."""
    if "layout_" not in state:  # never fitted: the settings that a wrapper copies its models from
        return
    layout = state["layout_"]["state"]
    sizes = {
        "width": 64 if layout["weak"] else 96,
        "members": 4 if layout["weak"] or layout["rows"] > 10_000 else 8,
        "embedding": 0 if layout["weak"] or layout["numeric"] > 200 else 4,
    }
    state.update({name: size for name, size in sizes.items() if state.get(name) == "auto"})


def _merge_assessment(state: dict[str, Any]) -> None:
    """Format 1 kept the scores and metrics in an object of their own."""
    state.update(state.pop("assessment", {}).get("state", {}))


def _split_kind(state: dict[str, Any]) -> None:
    """Format 1 spelt a column's place in a forecast's arrays into its kind, as in "lag 3"."""
    stem, (word, _, number) = state["name"].rpartition(" ")[0], state["kind"].partition(" ")
    arrays = {"lag": ("window", -1), "history": ("history", -1), "ahead": ("ahead", 1)}
    state.update(sequence=f"{stem} history" if state["kind"] == "level" else None, offset=0)
    if word in arrays and number.isdecimal():
        array, direction = arrays[word]
        state.update(kind=array, sequence=stem, offset=direction * int(number))


def _split_bounds(state: dict[str, Any]) -> None:
    """Format 1 kept a forecast's lows and highs as further columns of its score."""
    state["bounds"] = {"dict": []}
    if "horizon" in state["task"]["state"]:
        score, low, high = ({"container": "columns", "of": [state["score"], part, 3]} for part in range(3))
        state.update(score=score, bounds={"dict": [["low", low], ["high", high]]})


def _split_futures_roles(state: dict[str, Any]) -> None:
    """Format 1 gave every table's roles a margin, a fee and customers."""
    roles = state["roles"]["state"]
    if roles["margin"] or roles["fee"] or roles["customers"]["tuple"]:
        state["roles"] = {"part": "roles.futures", "state": roles}
    else:
        del roles["margin"], roles["fee"], roles["customers"]


def _add_cuts(config: dict[str, Any]) -> None:
    """Only the splitters that walk forward have the key."""
    splitter = _below(config, ["splitter"]) or {}
    if str(splitter.get("_target_")).startswith("outfold.") and "start" in splitter:
        splitter.setdefault("cuts", None)


# Oldest first: add at the end, and never edit an entry. Each names a tag of `parts.PARTS`, "run.json" or
# "config.yaml", and raises its version by one. An entry for a tag also reaches the class's subclasses.
UPGRADES: list[tuple[str, Change]] = [
    # Format 2
    ("model.mlp", _resolve_mlp_sizes),
    ("model.mlp", add("rate_multiplier", 3.0)),
    ("model.seq2seq", add("encoder_width", 16)),
    ("model.seq2seq", add("covariate_width", 32)),
    ("model.arima", add("min_rows", 8)),
    ("model.arima", add("max_root", 0.95)),
    ("model.arima", add("max_growth", 2.0)),
    ("model.sklearn", add("inputs", "rank_gauss")),
    ("model.sklearn", add("fill_", None)),
    ("step.sklearn", add("columns", None)),
    ("step.sklearn", add("replace", False)),
    ("step.sklearn", add("dropped_", ())),
    ("step.sklearn", rename("numeric_", "given_")),
    ("step.sklearn", rename("medians_", "fill_")),
    ("soft_scaler", add("gain", 1.5)),
    ("trace", add("probe_outputs", None)),
    ("read_options", add("header", None)),
    ("read_options", add("timezone", None)),
    ("read_options", add("coerce", ())),
    ("read_options", add("keep_empty_rows", False)),
    ("column_format", add("as_written", False)),
    ("column_format", add("zone", None)),
    ("schema", add("shifts", ())),
    ("column", add("origin", 0.0)),
    ("roles", add("label_end", None)),
    ("task.regression", add("floor", None)),
    ("ensemble", add("averages_log_odds", False)),
    ("split_constraints", add("position", None)),
    ("out_of_fold", add("honest", True)),
    ("validation", add("record", None)),
    ("validation", _merge_assessment),
    ("validation", rename("head", "post_processing")),
    ("validation", rename("figures", "metrics")),
    ("predictor", rename("head", "post_processing")),
    ("out_of_fold", rename("structure", "constraints")),
    ("out_of_fold", rename("votes", "predictions")),
    ("out_of_fold", rename("seed_votes", "seed_predictions")),
    ("predictions", rename("advice", "auxiliary")),
    ("trace", rename("held_output", "eval_output")),
    ("truth", add("prices", None)),
    ("model.linear", add("own_scale_", None)),
    ("config.yaml", add("dataset.header", None)),
    ("config.yaml", add("dataset.timezone", None)),
    ("config.yaml", add("dataset.coerce", [])),
    ("column", _split_kind),
    ("validation", _split_bounds),
    ("schema", _split_futures_roles),
    ("roles", add("label", None)),
    ("ensemble", add("tail", None)),
    ("config.yaml", add("label", {})),
    ("targets", add("loss_parameter", 0.0)),
    ("task.regression", add("loss_parameter", 0.0)),
    ("config.yaml", add("task.quantile", "auto")),
    ("config.yaml", add("task.power", "auto")),
    ("config.yaml", add("interval", None)),
    ("out_of_fold", add("own_folds", {"dict": []})),
    ("training_record", add("cuts", ())),
    ("config.yaml", _add_cuts),
    ("predictor", add("ranges", None)),
    ("dense_encoder", rename("rank_gauss", "scaler")),
    ("dense_encoder", add("embedded", ())),
    ("schema", add("texts", ())),
    ("config.yaml", add("may_drop", [])),
    ("config.yaml", add("seconds", None)),
    ("model.network", add("input_scale", "ranks")),
    ("model.network", add("category_width", 0)),
    ("model.network", add("embeddings_", None)),
    ("trace", add("measure", "loss")),
    ("fit_record", add("measure", "loss")),
]


def versions() -> dict[str, int]:
    """The version that each tag or file now has, where that is above 1."""
    return {subject: 1 + count for subject, count in Counter(subject for subject, _ in UPGRADES).items()}


def upgrade_parts(
    tree: Any, saved: Mapping[str, int], tags_of: Callable[[dict[str, Any]], frozenset[str]]
) -> None:
    """Upgrades in place a tree whose parts have the `saved` versions. `tags_of` gives an object's tags.

    Each entry goes over the whole tree in turn, so it finds nested parts as they were when it was written.
    """
    objects = None
    for tag, change in _pending(saved):
        objects = objects or [(tags_of(node), node["state"]) for node in _mappings(tree) if _is_object(node)]
        for state in [state for tags, state in objects if tag in tags]:
            change(state)
            objects = None  # it may have added or removed some


def upgrade_file(name: str, content: dict[str, Any], saved: Mapping[str, int]) -> None:
    """Upgrades in place the content of run.json or config.yaml."""
    for subject, change in _pending(saved):
        if subject == name:
            change(content)
    for node in _mappings(content):
        if isinstance(target := node.get("_target_"), str):
            node["_target_"] = MOVED.get(target, target)


def _pending(saved: Mapping[str, int]) -> Iterator[tuple[str, Change]]:
    reached = Counter[str]()
    for subject, change in UPGRADES:
        reached[subject] += 1
        if reached[subject] >= saved.get(subject, 1):
            yield subject, change


def _is_object(node: dict[str, Any]) -> bool:
    return isinstance(node.get("state"), dict) and isinstance(node.get("part", node.get("class")), str)


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def _below(state: Any, parents: list[str]) -> dict[str, Any] | None:
    for parent in parents:
        state = state.get(parent) if isinstance(state, dict) else None
    return state if isinstance(state, dict) else None
