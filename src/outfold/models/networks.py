"""Networks as models: their settings and saved state. What needs torch is in `nets`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from outfold.data.table import Features, Targets, row_chunks
from outfold.errors import UserError
from outfold.models.auto_parameters import dense_encoder, strength
from outfold.models.dense import DenseEncoder
from outfold.models.iterative import Auto, Iterative, require_positive
from outfold.models.losses import Link
from outfold.models.model import FoldData, Trace, resolve_auto
from outfold.numerics.term_selection import WEAK

if TYPE_CHECKING:
    from torch import nn

_MOST_EMBEDDED = 200
_SMALL_TABLE = 10_000  # rows; on larger ones, more members cost much and add nothing


@dataclass(frozen=True)
class Layout:
    """The shape of a network's input and output."""

    numeric: int  # the first columns are RankGauss numbers; the rest are flags
    block: np.ndarray  # the block of each column, counted from 0
    outputs: int
    rows: int  # trained on
    weak: bool  # whether the signal is too weak to pay for a large network


@dataclass(kw_only=True)
class Network(Iterative):
    """A subclass only has to `build` its module; see `nets.layers.Output` for what that returns."""

    family = "dense"

    epochs: int | Auto
    batch_size: int | Auto
    learning_rate: float
    weight_decay: float
    averaging: float  # the saved weights are a running average over about this many checks
    group_dropout: float
    contrastive: float
    device: str
    encoder_: DenseEncoder = field(init=False, repr=False)
    layout_: Layout = field(init=False, repr=False)
    weights_: dict[str, np.ndarray] = field(init=False, repr=False)

    def build(self, layout: Layout) -> "nn.Module":
        raise NotImplementedError

    def check(self, targets: Targets) -> None:
        super().check(targets)
        require_positive(self, "epochs", "batch_size", "learning_rate")
        for name, value in vars(self).items():
            if name.endswith("dropout") and not 0 <= value < 1:
                raise UserError(f"{name} is {value}. Give a share from 0 to below 1.")
        if self.contrastive and targets.truth.query is None:
            raise UserError("The contrastive loss draws the rows of a slice together. Set dataset.slice.")

    def fit(self, data: FoldData, seed: int) -> Trace:
        from outfold.models.nets.loop import train

        self.encoder_ = dense_encoder(data)
        blocks = [data.features.columns[at].block for at in self.encoder_.sources]
        block = np.unique(blocks, return_inverse=True)[1]
        self.layout_ = Layout(
            len(self.encoder_.numeric),
            block,
            data.targets.y.shape[1],
            len(data.features),
            strength(data) < WEAK,
        )
        self._resolve_sizes(self.layout_)
        self.link_ = Link.fit(data.targets)
        stopping = self._early_stopping(data)
        self.weights_ = train(self, data, stopping, seed)
        return stopping.trace

    def predict(self, features: Features) -> np.ndarray:
        from outfold.models.nets.loop import margins

        chunks = row_chunks(len(features), len(self.layout_.block), cells=1 << 20)
        found = [margins(self._module, self.encoder_(features.values[rows])) for rows in chunks]
        return self.output(np.concatenate(found))

    def output(self, margins: np.ndarray) -> np.ndarray:
        """(rows, members, outputs) to the members' mean output."""
        return self.link_(margins).mean(axis=1)

    def _resolve_sizes(self, layout: Layout) -> None:
        """Replaces each `auto` that `build` reads."""

    @cached_property
    def _module(self) -> "nn.Module":
        from outfold.models.nets.loop import restore

        return restore(self)


@dataclass(kw_only=True)
class MLP(Network):
    layers: int
    width: int | Auto
    members: int | Auto
    sparsity: float
    embedding: int | Auto
    dropout: float
    batch_norm: bool
    # Gates and waves are stored divided by this, so that they learn this much faster than the layers.
    rate_multiplier: float = field(default=3.0, init=False)

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.models.nets.mlp import SharedMLP

        return SharedMLP(self, layout)

    def _resolve_sizes(self, layout: Layout) -> None:
        resolve_auto(
            self,
            width=64 if layout.weak else 96,
            members=4 if layout.weak or layout.rows > _SMALL_TABLE else 8,
            embedding=0 if layout.weak or layout.numeric > _MOST_EMBEDDED else 4,
        )


@dataclass(kw_only=True)
class Transformer(Network):
    layers: int
    width: int
    heads: int
    max_tokens: int
    dropout: float

    def check(self, targets: Targets) -> None:
        super().check(targets)
        if self.width % self.heads:
            raise UserError(f"width ({self.width}) must be a multiple of heads ({self.heads}).")

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.models.nets.transformer import BlockTransformer

        return BlockTransformer(self, layout)


@dataclass(kw_only=True)
class Autoencoder(Network):
    code: int
    layers: int
    width: int
    noise: float
    reconstruction: float
    dropout: float

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.models.nets.autoencoder import SupervisedAutoencoder

        return SupervisedAutoencoder(self, layout)
