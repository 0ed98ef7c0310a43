"""Which out-of-fold rows of some runs are the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.data.files import find_column
from outfold.data.times import plain_time
from outfold.errors import UserError
from outfold.runs.run import Run

# A longer file may complete or correct the last few labels. More than this is another target.
_SHARE_OF_REVISED_TIMES = 0.1


@dataclass(frozen=True)
class SharedTimes:
    count: int
    first: str | float | None  # None if a run is too old to have saved its dates
    last: str | float | None


def shared_rows(runs: Sequence[Run]) -> tuple[list[np.ndarray], SharedTimes | None]:
    """For each run, positions among its validated rows, so that the entries of one place are one row.

    Runs with `dataset.time` may have validated different rows. Then this also gives their shared times.
    """
    if all(_mismatch(runs[0], other) is None for other in runs[1:]) or any(
        run.config["dataset"]["time"] is None or run.info.task != runs[0].info.task for run in runs
    ):
        require_same_rows(runs)
        return [np.arange(len(runs[0].validation.score))] * len(runs), None
    dated = all(_saved_column(run, "time") is not None for run in runs)
    keys = _row_keys(runs, dated)
    shared = keys[0][np.all([keys[0].isin(each) for each in keys[1:]], axis=0)]
    rows, time = [each.get_indexer(shared) for each in keys], shared.get_level_values(0)
    folders = " and ".join(str(run.folder) for run in runs)
    if shared.empty:
        raise UserError(f"{folders} validated no time in common, so they cannot be paired.")
    revised = time[~_same_targets(runs, rows)].unique()
    if len(revised) > _SHARE_OF_REVISED_TIMES * time.nunique():
        raise UserError(
            f"{folders} have different rows or targets at {len(revised):,} of the {time.nunique():,} times "
            "that they share, so they cannot be paired. Train them with the same target and roles."
        )
    kept = ~time.isin(revised)
    ends = map(plain_time, (time[kept].min(), time[kept].max())) if dated else (None, None)
    return [each[kept] for each in rows], SharedTimes(time[kept].nunique(), *ends)


def require_same_rows(runs: Sequence[Run]) -> None:
    first, *others = runs
    if not others:
        raise UserError(f"{first.folder} is the only run. Give two or more, as in runs=[DIR,DIR].")
    for other in others:
        if mismatch := _mismatch(first, other):
            raise UserError(f"{first.folder} and {other.folder} {mismatch}")


def _mismatch(first: Run, other: Run) -> str | None:
    if other.info.rows_hash != first.info.rows_hash or other.info.task != first.info.task:
        return (
            "were trained on different rows or targets, so they cannot be paired. "
            "Train both on one table, with the same dataset.target and dataset.holdout."
        )
    ours, theirs = (run.validation.oof.row[run.validation.oof.validated] for run in (first, other))
    if not np.array_equal(ours, theirs):
        return (
            f"validated different rows ({len(ours):,} and {len(theirs):,}), so they cannot be paired. "
            "Train both with the same splitter and roles."
        )
    return None


def _saved_column(run: Run, role: str) -> pd.Series | None:
    if (name := run.config["dataset"][role]) is None:
        return None
    found = find_column(f"{name} (input)", list(run.oof)) or find_column(str(name), list(run.oof))
    return None if found is None else run.oof[found].reset_index(drop=True)


def _row_keys(runs: Sequence[Run], dated: bool) -> list[pd.MultiIndex]:
    """For each run's validated rows: the time, the series, and what tells rows with the same two apart."""
    named, frames = all(_saved_column(run, "series") is not None for run in runs), []
    for run in runs:
        oof = run.validation.oof
        # Older runs only count their times.
        time = _saved_column(run, "time") if dated else oof.constraints.take(oof.validated).time
        series = np.asarray(_saved_column(run, "series"), str) if named else ""
        frames.append(pd.DataFrame({"time": time, "series": series, "row": oof.row[oof.validated]}))
    # Where rows were only appended, each kept its position. Otherwise, each is taken to have kept its order.
    runs_with = pd.concat(frames).value_counts().reset_index()
    if runs_with["row"].duplicated().any() or runs_with["count"].max() < len(runs):
        frames = [each.assign(row=each.groupby(["time", "series"]).cumcount()) for each in frames]
    return [pd.MultiIndex.from_frame(each) for each in frames]


def _same_targets(runs: Sequence[Run], rows: list[np.ndarray]) -> np.ndarray:
    """For each shared row, whether all the runs have one target for it."""
    oofs = [run.validation.oof for run in runs]
    first, *others = (
        oof.truth.target[oof.validated[own]].reshape(len(own), -1)
        for oof, own in zip(oofs, rows, strict=True)
    )
    if any(each.shape != first.shape for each in others):
        return np.zeros(len(first), bool)
    return np.asarray(np.isclose(others, first, rtol=1e-6, atol=0, equal_nan=True).all(axis=(0, 2)))
