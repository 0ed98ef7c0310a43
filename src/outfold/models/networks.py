"""Networks as models: their settings and saved state.

What needs torch is in `nets`, and is imported only to fit or predict: the main process of a parallel run
holds these objects, and must not pay for torch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from outfold.data.table import Features, Targets, row_chunks
from outfold.errors import UserError
from outfold.models.auto_parameters import dense_encoder, strength
from outfold.models.dense import DenseEncoder
from outfold.models.iterative import Auto, Iterative, require_positive
from outfold.models.losses import Link
from outfold.models.model import FoldData, Trace, resolve_auto
from outfold.models.nets import arrays
from outfold.models.nets.interface import Layout
from outfold.numerics.term_selection import WEAK

if TYPE_CHECKING:
    from torch import nn

_MOST_EMBEDDED = 200
_HIDDEN_CELLS = 2048  # about what a row takes in the layers; with few rows at a time, they stay in the cache
_SMALL_TABLE = 10_000  # rows; on larger ones, more members cost much and add nothing


@dataclass(kw_only=True)
class Network(Iterative):
    """A torch module, trained with AdamW and early stopping. A subclass only has to `build` the module.

    Its inputs are scaled numbers, then flags for blanks, one-hot categories and embedded ones.

    Parameters
    ----------
    epochs : at most; `patience` counts checks, which come about every 50 steps
    batch_size, learning_rate, weight_decay : as usual
    averaging : the saved weights are a running average over about this many checks
    input_scale : numbers go by their ranks, or keep their own shape and are softly clipped
    category_width : of the embedding of a column with over 64 categories; 0 keeps the commonest 64, one-hot
    group_dropout : the chance that a row loses a whole block of features
    contrastive : the weight of a loss that draws the rows of a slice together
    device : torch's name for it, or auto

    `Iterative` has the others, and conf/parts/network.yaml the defaults.
    """

    family = "dense"
    # Whether it trains in bfloat16, on a device that has it.
    mixed_precision: ClassVar[bool] = True
    least_steps: ClassVar[int] = 800  # that epochs=auto allows

    epochs: int | Auto
    batch_size: int | Auto
    learning_rate: float
    weight_decay: float
    averaging: float
    input_scale: Literal["ranks", "own"]
    category_width: int
    group_dropout: float
    contrastive: float
    device: str
    encoder_: DenseEncoder = field(init=False, repr=False)
    layout_: Layout = field(init=False, repr=False)
    weights_: dict[str, np.ndarray] = field(init=False, repr=False)
    embeddings_: np.ndarray | None = field(init=False, repr=False)  # (categories, category_width)

    def build(self, layout: Layout) -> "nn.Module":
        """A new, untrained module. It is called again on loading, and the saved weights are put in.

        The module maps (batch, layout.inputs) to logits of (batch, layout.outputs), or to an `Output`.
        """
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
        if self.input_scale == "own":
            self.encoder_ = self.encoder_.with_own_scale(data.features)
        if self.category_width > 0:
            self.encoder_ = self.encoder_.with_embeddings(data.features)
        embedded = [at for at, _ in self.encoder_.embedded for _ in range(self.category_width)]
        blocks = [data.features.columns[at].block for at in (*self.encoder_.sources, *embedded)]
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
        train(self, data, stopping, seed)
        return stopping.trace

    def predict(self, features: Features) -> np.ndarray:
        chunks = row_chunks(len(features), self.layout_.inputs + _HIDDEN_CELLS, cells=1 << 20)
        encoded = (self.encoder_.with_codes(features.values[rows]) for rows in chunks)
        return self.output(np.concatenate([self._margins(each) for each in encoded]))

    def _margins(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, members, outputs)."""
        from outfold.models.nets.loop import margins

        return margins(self, self._module, inputs)

    def output(self, margins: np.ndarray) -> np.ndarray:
        """(rows, members, outputs) to the members' mean output."""
        return self.link_(margins).mean(axis=1)

    def _resolve_sizes(self, layout: Layout) -> None:
        """Replaces each `auto` that `build` reads."""

    @cached_property
    def _module(self) -> "nn.Sequential":
        from outfold.models.nets.loop import restore

        return restore(self)


@dataclass(kw_only=True)
class TorchModel(Network):
    """A plain torch module as a model: `module(inputs, outputs, **arguments)` is what is trained."""

    mixed_precision = False  # not every layer takes bfloat16

    module: Callable[..., "nn.Module"]  # its class, or a function that makes one
    arguments: dict[str, Any]

    def build(self, layout: Layout) -> "nn.Module":
        return self.module(layout.inputs, layout.outputs, **self.arguments)


@dataclass(kw_only=True)
class MLP(Network):
    """An ensemble of MLPs that share their weights. conf/model/mlp.yaml explains the parameters."""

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

        return SharedMLP(
            layout,
            layers=self.layers,
            width=int(self.width),
            members=int(self.members),
            waves=int(self.embedding),
            sparsity=self.sparsity,
            dropout=self.dropout,
            batch_norm=self.batch_norm,
            rate_multiplier=self.rate_multiplier,
        )

    def _margins(self, inputs: np.ndarray) -> np.ndarray:
        if type(self).build is not MLP.build:
            return super()._margins(inputs)
        x = arrays.embedded(inputs, len(self.encoder_.embedded), self.embeddings_)
        return arrays.shared_mlp(self.weights_, x, self.layers, self.rate_multiplier)

    def _resolve_sizes(self, layout: Layout) -> None:
        resolve_auto(
            self,
            width=64 if layout.weak else 96,
            members=4 if layout.weak or layout.rows > _SMALL_TABLE else 8,
            embedding=0 if layout.weak or layout.numeric > _MOST_EMBEDDED else 4,
        )


@dataclass(kw_only=True)
class Deep(Network):
    """An MLP that trains for as long as it gains. conf/model/deep.yaml explains the parameters."""

    family = "deep"
    mixed_precision = False  # it is after the last digits of a strong signal
    least_steps = 6000
    patience_share = 0.3

    layers: int
    width: int
    activation: Literal["relu", "silu"]
    residual: bool
    # The gates learn this much faster than the layers, so idle columns fade before they are learned by heart.
    rate_multiplier: float = field(default=4.0, init=False)

    def check(self, targets: Targets) -> None:
        super().check(targets)
        require_positive(self, "layers", "width")

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.models.nets.deep import GatedMLP

        return GatedMLP(
            layout,
            layers=self.layers,
            width=self.width,
            activation=self.activation,
            residual=self.residual,
            rate_multiplier=self.rate_multiplier,
        )

    def _margins(self, inputs: np.ndarray) -> np.ndarray:
        if type(self).build is not Deep.build:
            return super()._margins(inputs)
        x = arrays.embedded(inputs, len(self.encoder_.embedded), self.embeddings_)
        return arrays.gated_mlp(
            self.weights_, x, self.layers, self.activation, self.residual, self.rate_multiplier
        )


@dataclass(kw_only=True)
class Transformer(Network):
    """A Transformer with a token for each block of features, and at most `max_tokens` of them."""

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

        return BlockTransformer(
            layout,
            layers=self.layers,
            width=self.width,
            heads=self.heads,
            max_tokens=self.max_tokens,
            dropout=self.dropout,
        )


@dataclass(kw_only=True)
class Autoencoder(Network):
    """A supervised autoencoder, whose `code` units feed an MLP. `noise` is added to its training inputs."""

    code: int
    layers: int
    width: int
    noise: float
    reconstruction: float
    dropout: float

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.models.nets.autoencoder import SupervisedAutoencoder

        return SupervisedAutoencoder(
            layout,
            code=self.code,
            layers=self.layers,
            width=self.width,
            noise=self.noise,
            reconstruction=self.reconstruction,
            dropout=self.dropout,
        )
