"""Leads the credit for the features that a model sees back to the user's columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.data.table import Column
from outfold.features.blocks import Blocks
from outfold.features.pipeline import Pipeline

Sources = tuple[tuple[str, float], ...]  # names, with shares that add up to 1

_BETWEEN_TWO = re.compile(" [−/×] ")


def alone(name: str) -> Sources:
    return ((name, 1.0),)


def block_members(pipeline: Pipeline) -> list[Column]:
    """Later steps may have dropped some of them."""
    return [step.inputs_[at] for step in pipeline.steps if isinstance(step, Blocks) for at in step.members_]


def sources_of(columns: Sequence[Column], pipeline: Pipeline, inputs: Collection[str]) -> list[Sources]:
    """The user's columns behind each feature. Steps name a feature by adding words to its source's name."""
    known, blocks = {name: alone(name) for name in inputs}, defaultdict(list)
    for member in block_members(pipeline):
        blocks[member.block].append(_traced(member, known))
    known = {block: _evenly(members) for block, members in blocks.items()} | known
    return [_traced(column, known) for column in columns]


def _traced(column: Column, known: Mapping[str, Sources]) -> Sources:
    name = column.name
    for sign in () if name in known else _BETWEEN_TWO.finditer(name):
        if all(sides := [_by_start(name[: sign.start()], known), _by_start(name[sign.end() :], known)]):
            return _evenly(sides)
    return _by_start(name, known) or alone(column.sequence or name)


def _by_start(name: str, known: Mapping[str, Sources]) -> Sources:
    words = name.split(" ")
    starts = (" ".join(words[:count]) for count in range(len(words), 0, -1))
    return next((known[start] for start in starts if start in known), ())


def _evenly(parts: Sequence[Sources]) -> Sources:
    shares: dict[str, float] = defaultdict(float)
    for name, share in (each for part in parts for each in part):
        shares[name] += share / len(parts)
    return tuple(sorted(shares.items()))


@dataclass(frozen=True)
class Players:
    """Features with the same sources are one player, whose credit those sources share."""

    sources: tuple[Sources, ...]  # of each player
    of_feature: np.ndarray

    @classmethod
    def of(cls, sources: Sequence[Sources]) -> Self:
        numbers = {each: number for number, each in enumerate(dict.fromkeys(sources))}
        return cls(tuple(numbers), np.array([numbers[each] for each in sources]))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.sources for name, _ in each))

    def summed(self, by_feature: np.ndarray) -> np.ndarray:
        """From (rows, features) to (rows, players)."""
        by_player = np.zeros((len(self.sources), len(by_feature)))
        np.add.at(by_player, self.of_feature, by_feature.T)
        return by_player.T

    def shared_out(self, by_player: np.ndarray) -> np.ndarray:
        """From (..., players) to (..., names)."""
        place = {name: at for at, name in enumerate(self.names)}
        by_name = np.zeros((*by_player.shape[:-1], len(place)))
        for player, sources in enumerate(self.sources):
            for name, share in sources:
                by_name[..., place[name]] += share * by_player[..., player]
        return by_name

    def blocks(self, columns: Sequence[Column], pipeline: Pipeline) -> dict[str, str]:
        """The block of each name: as the pipeline clustered it, or else that of a feature made from it."""
        by_feature = zip((self.sources[player] for player in self.of_feature), columns, strict=True)
        found = {sources[0][0]: column.block for sources, column in by_feature if len(sources) == 1}
        return found | {member.name: member.block for member in block_members(pipeline)}
