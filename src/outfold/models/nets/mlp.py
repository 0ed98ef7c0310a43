"""An MLP whose members share their weights, as in TabM, on gated periodic embeddings, as in RealMLP."""

import math

import torch
from torch import Tensor, nn

from outfold.models.nets.interface import Layout
from outfold.models.nets.layers import Output, activation, hidden_layer


class SharedMLP(nn.Module):
    def __init__(
        self,
        layout: Layout,
        *,
        layers: int,
        width: int,
        members: int,
        waves: int,
        sparsity: float,
        dropout: float,
        batch_norm: bool,
        rate_multiplier: float,
    ) -> None:
        super().__init__()
        self.multiplier = rate_multiplier
        self.sparsity = sparsity * min(1, 200 / math.sqrt(layout.rows))
        self.frequency = nn.Parameter(1.5 * torch.randn(waves, layout.numeric) / self.multiplier)
        self.phase = nn.Parameter(2 * math.pi * torch.rand(waves, layout.numeric) / self.multiplier)
        gates = torch.cat([torch.ones(layout.inputs), torch.full((self.phase.numel(),), 0.3)])
        self.gate = nn.Parameter(gates / self.multiplier)
        self.first = nn.Linear(len(gates), width)
        self.scale = nn.Parameter(torch.randn(members, 1, width).sign())
        self.shift = nn.Parameter(torch.zeros(members, 1, width))
        self.body = nn.Sequential(
            activation(width, dropout, batch_norm),
            *(hidden_layer(width, width, dropout, batch_norm) for _ in range(1, layers)),
        )
        self.head = nn.Parameter(0.3 / math.sqrt(width) * torch.randn(members, width, layout.outputs))

    def forward(self, x: Tensor) -> Output:
        if self.phase.numel():
            frequency, phase = ((self.multiplier * each).to(x.dtype) for each in (self.frequency, self.phase))
            # (batch, waves, numeric)
            waves = torch.addcmul(phase, x[:, None, : phase.shape[1]], frequency).cos()
            x = torch.cat([x, waves.flatten(1)], dim=1)
        gate = self.multiplier * self.gate
        # Gating the weights, not the batch, spares a gradient for every input.
        shared = nn.functional.linear(x, self.first.weight * gate, self.first.bias)  # (batch, width)
        # (members, batch, width)
        views = torch.addcmul(self.shift.to(x.dtype), shared, self.scale.to(x.dtype))
        hidden = self.body(views.flatten(0, 1)).view_as(views)
        penalty = self.sparsity * gate.abs().sum() if self.training else 0.0
        return Output(torch.bmm(hidden, self.head).transpose(0, 1), shared, penalty)
