"""From the arguments of a call such as `train(X, y, model="linear")`, to overrides and a DataFrame."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from outfold.config.composing import compose
from outfold.config.dataset import DATASET_KEYS
from outfold.config.overrides import as_override
from outfold.data.frames import TableLike, as_column, as_source
from outfold.data.roles import ONE_COLUMN
from outfold.errors import UserError
from outfold.paths import CONF

_OVERRIDE = re.compile(r"~|\+{0,2}[\w./@-]+=")


def words_and_frame(
    command: str, table: TableLike | None, y: Any, overrides: Sequence[str], keys: Mapping[str, Any]
) -> tuple[list[str], pd.DataFrame | None]:
    """The overrides for a command that trains, and its table if that is in memory.

    `y` is the target's name or its values, or else the overrides, which may also come second.
    """
    source, keys, words = None if table is None else as_source(table), dict(keys), as_words(overrides)
    frame = source if isinstance(source, pd.DataFrame) else None
    if _are_overrides(y, frame):
        words = [*as_words(y), *words]
    elif y is not None:
        if "target" in keys:
            raise UserError("The target is given twice. Give it second, or as target=, and not both.")
        keys["target"] = y
    for role in ("target", *ONE_COLUMN):
        if _holds_values(keys.get(role), frame):
            if frame is None:
                raise UserError(f"Values for {role} need a table in memory. With a file, name its column.")
            frame, keys[role] = with_column(frame, keys[role], role)
    if source is not None and frame is None:
        keys["path"] = source
    words = [*(_word(command, key, value) for key, value in keys.items()), *words]
    chosen = [word for word in words if word.startswith("dataset=")]
    return (words if table is None or chosen else ["dataset=file", *words]), frame


def as_words(overrides: Sequence[str], keys: Mapping[str, Any] | None = None) -> list[str]:
    """One override or several, and then `keys` as overrides."""
    words = [overrides] if isinstance(overrides, str) else overrides
    if not isinstance(words, Sequence) or not all(isinstance(word, str) for word in words):
        raise UserError('overrides is a list of text as on the command line, such as ["model=linear"].')
    return [*words, *(_override(key, value) for key, value in (keys or {}).items())]


def with_column(frame: pd.DataFrame, values: Any, role: str) -> tuple[pd.DataFrame, str]:
    """The frame with these values as a column, and its name. One that is there already is not added twice."""
    column = as_column(values, frame.index, "y" if role == "target" else role)
    name = column.name if isinstance(column.name, str) and column.name else role
    if name in frame.columns and frame[name].equals(column):
        return frame, name
    if name in frame.columns:
        raise UserError(
            f"The table has a column '{name}', whose values are not those given for {role}. As a feature it "
            "might give the answer away. Drop it, or give the Series another name."
        )
    widened = frame.copy(deep=False)
    widened[name] = column.array
    return widened, name


def _are_overrides(value: Any, frame: pd.DataFrame | None) -> bool:
    if isinstance(value, str):
        return bool(_OVERRIDE.match(value)) and (frame is None or value not in frame.columns)
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        return False
    return frame is None or len(value) != len(frame) or all(map(_OVERRIDE.match, value))


def _holds_values(value: Any, frame: pd.DataFrame | None) -> bool:
    """As against the name of a column, or a list of names."""
    if value is None or np.isscalar(value):
        return False
    if not isinstance(value, list | tuple):
        return True
    if frame is None:
        return not all(isinstance(each, str) for each in value)
    are_names = all(isinstance(each, str) for each in value) or set(value) <= set(frame.columns)
    return len(value) == len(frame) or not are_names


def _word(command: str, key: str, value: Any) -> str:
    """A keyword is a key of `dataset`, unless only the command has it."""
    if key in DATASET_KEYS:
        return as_override(f"dataset.{key}", value)
    if _is_group(key):  # a number is a simulator's setting, as in features=24
        return as_override(f"dataset.{key}", value) if isinstance(value, int) else _override(key, value)
    is_commands = "." in key or key in compose(command, []).config
    return _override(key if is_commands else f"dataset.{key}", value)


def _override(key: str, value: Any) -> str:
    if not _is_group(key):
        return as_override(key, value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
    choices = value if isinstance(value, list | tuple) else ["none" if value is None else value]
    if not all(isinstance(each, str) for each in choices):
        raise UserError(
            f"{key} takes the name of a file in conf/{key}, or a list of names, not {type(value).__name__}. "
            "For a class of your own or of scikit-learn, write such a file with its _target_."
        )
    return f"{key}=[{','.join(choices)}]" if isinstance(value, list | tuple) else f"{key}={choices[0]}"


def _is_group(key: str) -> bool:
    return (CONF / key).is_dir()
