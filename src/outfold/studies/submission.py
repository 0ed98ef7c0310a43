"""`outfold predict like=FILE`: predictions in the layout of a contest's sample submission."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from outfold.data.files import ReadOptions, find_column, read_table
from outfold.data.schema import Schema, Source, fold_case
from outfold.errors import UserError, nearest
from outfold.forecast.request import ForecastRequest
from outfold.runs.folder import FINISHED, whole_run
from outfold.runs.predictor import Notify, Predictor
from outfold.runs.run import Run
from outfold.tasks.classes import Binary, Multiclass
from outfold.tasks.task import Task

Cells = Literal["auto", "labels", "probabilities"]


def check_layout(has_sample: bool, cells: str, members: bool) -> None:
    """Raises a UserError if these keys of `predict` do not go together."""
    if cells not in get_args(Cells):
        raise UserError(f"cells is '{cells}'. {nearest(str(cells), get_args(Cells))}")
    if cells != "auto" and not has_sample:
        raise UserError("cells says what goes in a contest's sample submission. Give that as like=FILE.")
    if members and has_sample:
        raise UserError("With like, the output has only the sample's columns. Unset members.")


def run_of_model(folder: str | Path, trust: Collection[str] = ()) -> Run | None:
    """The run in a folder that holds a saved model, or None if the model lies there alone."""
    return Run.open(folder, trust) if (whole_run(Path(folder)) / FINISHED).is_file() else None


def submission(
    predictor: Predictor,
    run: Run | None,
    source: Source,
    like: Source,
    cells: str,
    in_sample: bool,
    notify: Notify,
    request: ForecastRequest,
) -> pd.DataFrame:
    """The sample `like`, with its columns and rows in their order, and predictions for `source` in its cells.

    `run` is None for a model folder without its run. `cells` is one of `Cells`.
    """
    task = predictor.task
    if task.name == "forecast":
        raise UserError("like is for models that give one row for each of the input's, not for a forecast.")
    sample = read_table(like, like={}).frame
    if sample.empty:
        raise UserError("The sample has no rows. Give the contest's sample submission as like=FILE.")
    given = _with_ids_as_written(source, predictor.schema, list(sample))
    answers = _class_columns(task, list(sample)) or [_answer_column(predictor, list(sample), list(given))]
    rows = _matching_rows(sample.drop(columns=answers), given, predictor.schema.roles.id, notify)
    scored = pd.concat(predictor.predict_batches(source, in_sample, notify, request))
    output = scored.reindex(rows).reset_index(drop=True)
    if blank := int(output["prediction"].isna().sum()):
        raise UserError(f"{blank:,} of the sample's rows get no score: they are empty, or before `since`.")
    if len(answers) == 1:
        name = answers[0]
        typed = read_table(like, ReadOptions(header=True), skip=list(sample.drop(columns=name))).frame[name]
        example = typed if typed.dtype.kind in "iuf" else sample[name]  # words keep their spelling
        return sample.assign(**{name: _answer(task, run, output, example, cells, notify)})
    if cells == "labels":
        raise UserError("The sample has a column for each class, so it takes probabilities. Unset cells.")
    return sample.assign(**dict(zip(answers, _probabilities(task, output), strict=True)))


def _with_ids_as_written(source: Source, schema: Schema, names: list[str]) -> pd.DataFrame:
    """The input. Its columns with these `names` are not typed, even if the model took one for a feature."""
    typed = {name: schema.formats[name] for name in schema.inputs if not find_column(name, names)}
    return read_table(source, replace(schema.options, keep_empty_rows=True), typed).frame


def _class_columns(task: Task, names: list[str]) -> list[str]:
    """The column of each class, if all have one: its label, after a prefix that they share."""
    if not isinstance(task, Binary | Multiclass):
        return []
    labels, folded = [fold_case(label) for label in task.labels], {fold_case(name): name for name in names}
    for prefix in (name.removesuffix(labels[0]) for name in folded if name.endswith(labels[0])):
        if all(prefix + label in folded for label in labels):
            return [folded[prefix + label] for label in labels]
    return []


def _answer_column(predictor: Predictor, names: list[str], given: list[str]) -> str:
    """The one that is named like the target, else the one that the input lacks."""
    target = predictor.schema.roles.target[0]
    if name := find_column(target, names):
        return name
    if len(lacking := [name for name in names if not find_column(name, given)]) == 1:
        return lacking[0]
    if len(lacking) == len(names) == 2:  # the first numbers the rows
        return lacking[1]
    task = predictor.task
    by_class = f", or give one for each of {list(task.labels)}" if isinstance(task, Multiclass) else ""
    raise UserError(
        f"It is not clear which of the sample's columns takes the predictions: {(lacking or names)[:10]}. "
        f"Name it '{target}'{by_class}. Every other column must be in the input too."
    )


def _matching_rows(ids: pd.DataFrame, given: pd.DataFrame, id_role: object, notify: Notify) -> np.ndarray:
    """For each of the sample's rows, the position of the input's row that has the same `ids`."""
    found = {name: find_column(name, list(given)) for name in ids}
    lacking = [name for name, own in found.items() if own is None]
    if lacking and (id_role is not None or not _only_counts(ids, len(given))):
        raise UserError(
            f"The input lacks the sample's column '{lacking[0]}', so their rows cannot be matched. Add it."
        )
    if lacking or not found:
        if len(ids) != len(given):
            raise UserError(f"The sample has no ids, and {len(ids):,} rows to the input's {len(given):,}.")
        notify("The sample shares no id with the input, so their rows were matched by their order.")
        return np.arange(len(given))
    wanted, keys = (
        pd.MultiIndex.from_frame(each.apply(_as_text)) for each in (ids, given[list(found.values())])
    )
    if wanted.equals(keys):
        return np.arange(len(keys))
    shown, asked = " and ".join(f"'{name}'" for name in ids), np.flatnonzero(keys.isin(wanted))
    if len(repeated := keys[asked][keys[asked].duplicated()]):
        raise UserError(
            f"The input has several rows whose {shown} is {', '.join(repeated[0])}. Keep one of each."
        )
    rows = keys[asked].get_indexer(wanted)
    if len(missing := wanted[rows < 0]):
        raise UserError(
            f"The input lacks {len(missing):,} of the sample's {len(wanted):,} rows, such as that whose "
            f"{shown} is {', '.join(missing[0])}. Give the contest's whole test file."
        )
    if spare := len(keys) - len(asked):
        notify(f"{spare:,} rows of the input are not in the sample, and were left out.")
    return asked[rows]


def _only_counts(ids: pd.DataFrame, rows: int) -> bool:
    """Whether the ids do no more than number so many rows, from 0 or from 1."""
    numbers = pd.to_numeric(ids.iloc[:, 0], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return ids.shape[1] == 1 and any(np.array_equal(numbers, np.arange(rows) + first) for first in (0, 1))


def _as_text(column: pd.Series) -> pd.Series:
    """One spelling for 7 and 7.0, be they text or numbers. 007 is another id."""
    return column.convert_dtypes().astype(str).str.strip().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def _probabilities(task: Task, output: pd.DataFrame) -> list[pd.Series]:
    """Of each class, in the order of the task's labels."""
    assert isinstance(task, Binary | Multiclass)
    if isinstance(task, Binary):
        return [1 - output["score"], output["score"]]
    return [output[f"score_{label}"] for label in task.labels]


def _answer(
    task: Task, run: Run | None, output: pd.DataFrame, example: pd.Series, cells: str, notify: Notify
) -> pd.Series:
    """What goes in the sample's only column of predictions, which now holds `example`."""
    if not isinstance(task, Binary | Multiclass):
        if cells != "auto":
            raise UserError(f"cells={cells} is for classes, and this model predicts numbers. Unset it.")
        return output["prediction"]
    name, written = example.name, example.dropna().drop_duplicates()
    numbers = pd.to_numeric(written.astype(str), errors="coerce")
    spellings = {fold_case(cell): cell for cell in written}
    labels = [fold_case(label) for label in task.labels]
    are_labels = spellings.keys() <= set(labels)
    if cells == "auto":
        cells, reason = _implied_cells(task, run, str(name), numbers, are_labels)
        notify(f"'{name}' holds {cells}, since {reason}. To choose, set cells=labels or cells=probabilities.")
    if cells == "probabilities":
        if isinstance(task, Multiclass):
            raise UserError(f"The sample needs a column for each of {list(task.labels)}, or cells=labels.")
        return output["score"]
    as_flags = isinstance(task, Binary) and not are_labels and numbers.isin([0, 1]).all()
    if as_flags and isinstance(task.labels[0], str | bool):
        notify(f"The sample has numbers where training had words, so '{task.labels[1]}' is written as 1.")
        return (output["prediction"] == task.labels[1]).astype(int)
    if are_labels and numbers.isna().all():  # a contest may tell "Yes" from "yes"
        return output["prediction"].map(lambda label: spellings.get(fold_case(label), label))
    return output["prediction"]


def _implied_cells(
    task: Binary | Multiclass, run: Run | None, name: str, numbers: pd.Series, are_labels: bool
) -> tuple[Cells, str]:
    """What the sample asks for, and why. `numbers` are its distinct cells, with NaN for a word."""
    if are_labels and (isinstance(task, Multiclass) or numbers.isna().any()):
        return "labels", "the sample's cells are labels"
    if not are_labels and (isinstance(task, Multiclass) or not numbers.between(0, 1).all()):
        raise UserError(
            f"The sample's cells in '{name}' are not among the labels {list(task.labels)}. Add cells=labels "
            "to write those anyway. For probabilities, give a sample with a column for each class."
        )
    if not are_labels and (numbers % 1).any():
        return "probabilities", "the sample's cells are fractions"
    if run is None:
        raise UserError(
            f"The sample's '{name}' could take labels or probabilities, and a model without its run has no "
            "metric to tell. Add cells=labels or cells=probabilities."
        )
    return (
        "probabilities" if run.metric.uses == "score" else "labels",
        f"the run's metric is {run.metric.name}",
    )
