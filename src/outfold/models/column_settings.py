"""Booster settings that hold a value for each column. Users give them by name, because feature steps add
and drop columns; the libraries take them by position."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from outfold.data.files import find_column
from outfold.data.table import AS_READ, Column
from outfold.errors import UserError, nearest

MONOTONE, INTERACTIONS = "monotone_constraints", "interaction_constraints"


def by_name(key: str, given: Any, columns: Sequence[Column]) -> dict[str, Any] | list[list[str]]:
    """A setting as `{name: value}`, or for interactions as lists of names. `columns` are the table's own.

    A map may also be a list of pairs. The libraries' own form, by position among the file's feature
    columns, is taken unless a date was split into parts, which moves them.
    """
    if isinstance(given, str):
        given = _parsed(key, given)
    if key == INTERACTIONS:
        if not isinstance(given, list) or not all(isinstance(each, list) for each in given):
            raise UserError(f"{key} is {given}. Give lists of column names, as in {key}=[[a,b],[c]].")
        return [[_name(key, each, columns) for each in together] for together in given]
    if isinstance(given, list) and all(isinstance(each, int | float) for each in given):
        if len(given) > len(columns):
            raise UserError(f"{key} has {len(given)} values for {len(columns)} columns. {_example(key)}")
        pairs: list[Any] = list(enumerate(given))
    else:
        pairs = [[str(name), each] for name, each in given.items()] if isinstance(given, dict) else given
    if not isinstance(pairs, list) or not all(_is_pair(each) for each in pairs):
        raise UserError(f"{key} is {given}. {_example(key)}")
    named = {_name(key, name, columns): value for name, value in pairs}
    return _directions(named, columns) if key == MONOTONE else named


def by_position(key: str, named: Any, columns: Sequence[Column], neutral: object) -> list[Any]:
    """The setting for a fold's features. Those that it does not name get the `neutral` value."""
    names = [column.name for column in columns]
    if key != INTERACTIONS:
        return [named.get(name, neutral) for name in names]
    groups = ([names.index(name) for name in together if name in names] for together in named)
    return [positions for positions in groups if positions]


def made_from(names: Collection[str], columns: Sequence[Column]) -> list[int]:
    """The positions of the features that steps derived from the named columns."""
    blocks = {column.block for column in columns if column.name in names}
    sources, found = {*names, *blocks}, []
    for at, column in enumerate(columns):
        if column.kind in AS_READ:  # the parts of a date are in the block of its name
            derived = column.block in names
        else:
            mentions = any(f" {source} " in f" {column.name} " for source in sources)
            derived = mentions or column.block in blocks or column.kind == "sklearn"
        if derived and column.name not in names:
            sources.add(column.name)
            found.append(at)
    return found


def constrained(settings: Mapping[str, Any]) -> set[str]:
    """The columns that a monotone or an interaction constraint names."""
    return {*settings.get(MONOTONE, ()), *(name for each in settings.get(INTERACTIONS, ()) for name in each)}


def _parsed(key: str, text: str) -> Any:
    """The libraries also take these settings as text, such as (1,0,-1)."""
    import ast

    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError) as error:
        raise UserError(f"{key} is '{text}'. {_example(key)}") from error
    return list(value) if isinstance(value, tuple | list) else [value]


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[1], int | float)


def _name(key: str, given: Any, columns: Sequence[Column]) -> str:
    names = [column.name for column in columns]
    if isinstance(given, int):
        if any(column.name != column.block for column in columns) or not 0 <= given < len(names):
            raise UserError(f"{key} counts columns by position, which is not clear here. {_example(key)}")
        return names[given]
    if (found := find_column(str(given), names)) is None:
        raise UserError(f"{key}: the table has no feature column '{given}'. {nearest(str(given), names)}")
    return found


def _directions(named: dict[str, Any], columns: Sequence[Column]) -> dict[str, int]:
    categories = {column.name for column in columns if column.categories}
    for name, direction in named.items():
        if direction not in (-1, 0, 1):
            raise UserError(f"{MONOTONE} is {direction} for '{name}'. Give 1 for rising, or -1 for falling.")
        if direction and name in categories:
            raise UserError(f"{MONOTONE}: '{name}' holds categories, which have no order. Leave it out.")
    return {name: int(direction) for name, direction in named.items() if direction}


def _example(key: str) -> str:
    if key == INTERACTIONS:
        return f"Give column names, as in {key}=[[a,b],[c]]."
    return f"Give column names, as in {key}={{size:1}} or {key}=[['unit price',1]]."
