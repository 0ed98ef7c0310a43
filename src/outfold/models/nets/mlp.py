"""An MLP whose members share their weights, as in TabM, on gated periodic embeddings, as in RealMLP."""

import math

import torch
from torch import Tensor, nn

from outfold.models.nets.layers import Output, activation, hidden_layer
from outfold.models.networks import MLP, Layout


class SharedMLP(nn.Module):
    def __init__(self, settings: MLP, layout: Layout) -> None:
        super().__init__()
        width, members, waves = int(settings.width), int(settings.members), int(settings.embedding)
        self.multiplier = settings.rate_multiplier
        self.sparsity = settings.sparsity * min(1, 200 / math.sqrt(layout.rows))
        self.frequency = nn.Parameter(1.5 * torch.randn(waves, layout.numeric) / self.multiplier)
        self.phase = nn.Parameter(2 * math.pi * torch.rand(waves, layout.numeric) / self.multiplier)
        gates = torch.cat([torch.ones(len(layout.block)), torch.full((self.phase.numel(),), 0.3)])
        self.gate = nn.Parameter(gates / self.multiplier)
        self.first = nn.Linear(len(gates), width)
        self.scale = nn.Parameter(torch.randn(members, 1, width).sign())
        self.shift = nn.Parameter(torch.zeros(members, 1, width))
        self.body = nn.Sequential(
            activation(width, settings.dropout, settings.batch_norm),
            *(
                hidden_layer(width, width, settings.dropout, settings.batch_norm)
                for _ in range(1, settings.layers)
            ),
        )
        self.head = nn.Parameter(0.3 / math.sqrt(width) * torch.randn(members, width, layout.outputs))

    def forward(self, x: Tensor) -> Output:
        if self.phase.numel():
            frequency, phase = ((self.multiplier * each).to(x.dtype) for each in (self.frequency, self.phase))
            waves = torch.addcmul(
                phase, x[:, None, : phase.shape[1]], frequency
            ).cos()  # (batch, waves, numeric)
            x = torch.cat([x, waves.flatten(1)], dim=1)
        gate = self.multiplier * self.gate
        # Gating the weights, not the batch, spares a gradient for every input.
        shared = nn.functional.linear(x, self.first.weight * gate, self.first.bias)  # (batch, width)
        views = torch.addcmul(
            self.shift.to(x.dtype), shared, self.scale.to(x.dtype)
        )  # (members, batch, width)
        hidden = self.body(views.flatten(0, 1)).view_as(views)
        penalty = self.sparsity * gate.abs().sum() if self.training else 0.0
        return Output(torch.bmm(hidden, self.head).transpose(0, 1), shared, penalty)
