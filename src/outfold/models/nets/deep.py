"""A deeper MLP with no noise in its training, for a strong signal that takes many steps to learn."""

import torch
from torch import Tensor, nn

from outfold.models.nets.interface import Layout
from outfold.models.nets.layers import Output

_ACTIVATIONS = {"relu": torch.relu, "silu": nn.functional.silu}


class GatedMLP(nn.Module):
    """Each input has a learned gate. With `residual`, each later layer adds to a normalised stream."""

    def __init__(self, layout: Layout, *, layers: int, width: int, activation: str, residual: bool) -> None:
        super().__init__()
        self.activation, self.residual = _ACTIVATIONS[activation], residual
        self.gate = nn.Parameter(torch.ones(layout.inputs))
        self.first = nn.Linear(layout.inputs, width)
        self.later = nn.ModuleList(nn.Linear(width, width) for _ in range(1, layers))
        self.head = nn.Linear(width, layout.outputs)

    def forward(self, x: Tensor) -> Output:
        hidden = self.activation(nn.functional.linear(x, self.first.weight * self.gate, self.first.bias))
        for layer in self.later:
            if self.residual:
                hidden = hidden + self.activation(layer(nn.functional.rms_norm(hidden, hidden.shape[1:])))
            else:
                hidden = self.activation(layer(hidden))
        return Output(self.head(hidden)[:, None], hidden)
