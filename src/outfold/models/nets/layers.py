"""Parts that the architectures share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Output(NamedTuple):
    """What a module returns when a tensor of logits is not enough.

    Attributes
    ----------
    margin : (batch, members, outputs) logits; each member is trained alone, and their outputs are averaged
    hidden : (batch, ...) what the contrastive loss compares
    penalty : added to the loss
    """

    margin: Tensor
    hidden: Tensor
    penalty: Tensor | float = 0.0


class Dropout(nn.Module):
    """Cuts each mask from a pool at a random place: on a CPU, a new one costs as much as the layer."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share
        self.pool = torch.empty(0)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.share:
            return x
        if len(self.pool) < 2 * x.numel():
            kept = torch.rand(3 * x.numel(), device=x.device) >= self.share
            self.pool = (kept / (1 - self.share)).to(x.dtype)
        start = int(torch.randint(len(self.pool) - x.numel(), ()))
        return x * self.pool[start : start + x.numel()].view(x.shape)


def activation(width: int, dropout: float, batch_norm: bool) -> nn.Sequential:
    return nn.Sequential(*([nn.BatchNorm1d(width)] if batch_norm else []), nn.SiLU(), Dropout(dropout))


def hidden_layer(inputs: int, width: int, dropout: float, batch_norm: bool) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), activation(width, dropout, batch_norm))
