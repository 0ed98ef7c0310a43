"""Monte Carlo Shapley values of any function.

A walk turns a background row into the explained row, one player at a time in a random order, and
credits each player with the change in output. Every background row gets orders of its own, and each
order is also walked backwards, which makes the estimate exact for pairwise interactions.
"""

from collections.abc import Callable

import numpy as np

from outfold.data.table import row_chunks

# From mixed rows, and which explained row each one is on the way to, to one output a row.
Function = Callable[[np.ndarray, np.ndarray], np.ndarray]

_BATCH_CELLS = 1 << 20


def permutation_values(
    function: Function,
    rows: np.ndarray,
    background: np.ndarray,
    player: np.ndarray,
    orders: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """An estimate against each background row: (rows, background rows, players). Take their mean.

    `rows` and `background` are float32. Columns with the same number in `player` change together.
    """
    players, cases = int(player.max()) + 1, len(rows) * len(background)
    total = np.zeros((cases, players))
    for part in row_chunks(cases * orders, len(player), _BATCH_CELLS):
        case = np.arange(part.start, min(part.stop, cases * orders)) // orders
        row, reference = np.divmod(case, len(background))
        np.add.at(total, case, _walk(function, row, rows[row], background[reference], player, rng))
    return total.reshape(len(rows), len(background), players) / orders


def base_values(function: Function, rows: int, background: np.ndarray) -> np.ndarray:
    """Where each row's walks start, on average."""
    outputs = [function(np.tile(start, (rows, 1)), np.arange(rows)) for start in background]
    return np.array(outputs, np.float64).mean(axis=0)


def _walk(
    function: Function,
    row: np.ndarray,
    end: np.ndarray,
    start: np.ndarray,
    player: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """One order, both ways, for each pair of a start and an end: (walks, players)."""
    walks, players = len(row), int(player.max()) + 1
    turn = rng.permuted(np.tile(np.arange(players, dtype=np.int32), (walks, 1)), axis=1)
    column_turn = turn[:, player]
    # Mixing two rows by their bits is several times faster than np.where, and blanks need no care.
    start_bits, flips = start.view(np.int32), start.view(np.int32) ^ end.view(np.int32)
    changes = np.zeros((walks, players + 1), bool)  # a step that changes no value is not evaluated
    changes[:, 0] = True
    changes[np.nonzero(flips)[0], column_turn[flips != 0] + 1] = True
    walk, step = np.nonzero(changes)

    lead = np.empty(len(walk))  # the output with the first `step` players in, less that with the others in
    for part in row_chunks(len(walk), len(player), _BATCH_CELLS):
        at = walk[part]
        all_flips = flips[at]
        first = start_bits[at] ^ (all_flips * (column_turn[at] < step[part, None].astype(np.int32)))
        lead[part] = function(first.view(np.float32), row[at])
        lead[part] -= function((first ^ all_flips).view(np.float32), row[at])
    path = lead[changes.cumsum() - 1].reshape(changes.shape)
    return np.take_along_axis(np.diff(path) / 2, turn, axis=1)
