"""Reads expressions such as `mean(abs(returns(close, 1)), 20)`.

Python's parser reads the text, and nothing in it is run: only the names in the tables below mean anything.
None of them can see a later time, and each window is a written number, so a lookback is always known.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from outfold.data.grid import shifted
from outfold.errors import UserError, nearest
from outfold.numerics import windows


def _comparison(compare: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda left, right: np.where(np.isnan(left + right), np.float32(np.nan), compare(left, right))


# Each with its number of arguments.
ROW_FUNCTIONS: dict[str, tuple[Callable[..., np.ndarray], int]] = {
    "+": (np.add, 2),
    "-": (np.subtract, 2),
    "*": (np.multiply, 2),
    "/": (np.divide, 2),
    "**": (np.power, 2),
    "<": (_comparison(np.less), 2),
    "<=": (_comparison(np.less_equal), 2),
    ">": (_comparison(np.greater), 2),
    ">=": (_comparison(np.greater_equal), 2),
    "abs": (np.abs, 1),
    "log": (np.log, 1),
    "sqrt": (np.sqrt, 1),
    "sign": (np.sign, 1),
    "clip": (np.clip, 3),
}
# f(x, times) on a (times, series) array. A window ends with the row's own time.
WINDOW_FUNCTIONS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "lag": shifted,
    "sum": windows.rolling_sum,
    "mean": windows.rolling_mean,
    "std": windows.rolling_std,
    "min": windows.rolling_min,
    "max": windows.rolling_max,
}
# f(x) over the rows of one time.
CROSS_SECTION_FUNCTIONS = ("rank", "market")
_SHORTHANDS = {
    "change": (2, "{0} - lag({0}, {1})"),
    "returns": (2, "{0} / lag({0}, {1}) - 1"),
    "zscore": (2, "({0} - mean({0}, {1})) / std({0}, {1})"),
    "demean": (1, "{0} - market({0})"),
}
_ARGUMENTS = (
    {name: count for name, (_, count) in ROW_FUNCTIONS.items() if name.isalpha()}
    | dict.fromkeys(WINDOW_FUNCTIONS, 2)
    | dict.fromkeys(CROSS_SECTION_FUNCTIONS, 1)
    | {name: count for name, (count, _) in _SHORTHANDS.items()}
)
_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}


@dataclass(frozen=True, eq=False)
class Expression:
    """A function of other expressions, or a leaf. `node` makes one.

    Attributes:
        function: A key of the tables above, "column" or "number".
        value: A column's name, a number, or the times of a window.
        lookback: How many times before its own a row's value depends on.
        compares_series: Whether it has a function of the cross-section in it.
    """

    function: str
    arguments: tuple["Expression", ...] = ()
    value: str | float = 0
    lookback: int = 0
    compares_series: bool = False

    @property
    def own_lookback(self) -> int:
        """What its function adds to that of its arguments."""
        return self.lookback - max((each.lookback for each in self.arguments), default=0)


class UnknownName(UserError):
    """An expression names something that is neither a column nor another expression."""


@lru_cache(maxsize=10_000)
def node(function: str, *arguments: Expression, value: str | float = 0) -> Expression:
    """Equal parts become one object, and so are computed once."""
    lookback = max((each.lookback for each in arguments), default=0)
    if function in WINDOW_FUNCTIONS:
        lookback += int(value) - (function != "lag")
    compares = function in CROSS_SECTION_FUNCTIONS or any(each.compares_series for each in arguments)
    return Expression(function, arguments, value, lookback, compares)


def column(name: str) -> Expression:
    return node("column", value=name)


def parse(text: str, names: Mapping[str, Expression]) -> Expression:
    """`names` has what each name stands for. One that is no identifier is written in quotes."""
    try:
        return _read(ast.parse(text.strip(), mode="eval").body, names)
    except (SyntaxError, RecursionError) as error:
        raise UserError(f"'{text}' cannot be read. Write it like mean(close / lag(close, 1), 20).") from error


def _read(syntax: ast.expr, names: Mapping[str, Expression]) -> Expression:
    match syntax:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            if name not in names:
                raise UnknownName(f"there is no column of numbers '{name}'. {nearest(name, names)}")
            return names[name]
        case ast.Constant(value=int(number) | float(number)):
            return node("number", value=float(number))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return node("-", node("number"), _read(operand, names))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return node(_OPERATORS[type(op)], _read(left, names), _read(right, names))
        case ast.Call(func=ast.Name(id=function), args=arguments, keywords=[]):
            return _call(function, arguments, names)
    raise UserError(
        f"'{ast.unparse(syntax)}' is not allowed. Use columns, numbers, {' '.join(_OPERATORS.values())} "
        f"and the functions {', '.join(_ARGUMENTS)}."
    )


def _call(function: str, arguments: list[ast.expr], names: Mapping[str, Expression]) -> Expression:
    if function not in _ARGUMENTS:
        raise UserError(f"there is no function '{function}'. {nearest(function, _ARGUMENTS)}")
    if len(arguments) != _ARGUMENTS[function]:
        raise UserError(f"{function} takes {_ARGUMENTS[function]} arguments, and is given {len(arguments)}.")
    if function in _SHORTHANDS:
        return parse(
            _SHORTHANDS[function][1].format(*(f"({ast.unparse(each)})" for each in arguments)), names
        )
    if function not in WINDOW_FUNCTIONS:
        return node(function, *(_read(each, names) for each in arguments))
    match arguments[1]:
        case ast.Constant(value=int(times)) if times >= (function != "lag"):
            return node(function, _read(arguments[0], names), value=times)
    raise UserError(
        f"{function} is given {ast.unparse(arguments[1])} times. Give a whole number above 0: a feature can "
        "only look back."
    )
