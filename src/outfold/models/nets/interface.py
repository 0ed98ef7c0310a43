"""What this package is told about a network. It imports no torch, so any process can hold these."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from outfold.models.dense import DenseEncoder
from outfold.models.iterative import Auto
from outfold.models.losses import Link, TrainingObjective

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Layout:
    """The shape of a network's input and output.

    Attributes
    ----------
    numeric : how many of the first inputs are scaled numbers; then come flags of 0 or 1, and embeddings
    block : (inputs,) the block of features that each input belongs to, counted from 0
    outputs : one for each of many classes, else 1
    rows : how many rows it is trained on
    weak : whether a quick probe explains so little of the target that a small network does best
    """

    numeric: int
    block: np.ndarray
    outputs: int
    rows: int
    weak: bool

    @property
    def inputs(self) -> int:
        return len(self.block)


class Trainable(Protocol):
    """What the training loop reads. `networks.Network` documents each."""

    mixed_precision: ClassVar[bool]
    least_steps: ClassVar[int]

    epochs: int | Auto
    batch_size: int | Auto
    learning_rate: float
    weight_decay: float
    averaging: float
    category_width: int
    group_dropout: float
    contrastive: float
    device: str
    objective: TrainingObjective
    scale_pos_weight: float
    encoder_: DenseEncoder
    layout_: Layout
    link_: Link
    weights_: dict[str, np.ndarray]
    embeddings_: np.ndarray | None

    def build(self, layout: Layout) -> "nn.Module": ...

    def output(self, margins: np.ndarray) -> np.ndarray: ...
