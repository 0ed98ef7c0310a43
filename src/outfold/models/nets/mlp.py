"""An MLP whose members share their weights, as in TabM, on periodic embeddings of the numbers."""

import math

import torch
from torch import Tensor, nn

from outfold.models.nets.layers import Output, hidden_layer
from outfold.models.networks import MLP, Layout


class SharedMLP(nn.Module):
    def __init__(self, settings: MLP, layout: Layout) -> None:
        super().__init__()
        size = settings.embedding if settings.embedding != "auto" else min(4, 200 // max(layout.numeric, 1))
        self.numeric = layout.numeric
        self.frequency = nn.Parameter(torch.randn(size, layout.numeric))
        self.phase = nn.Parameter(2 * math.pi * torch.rand(size, layout.numeric))
        width, members = settings.width, settings.members
        self.first = hidden_layer(
            len(layout.block) + size * layout.numeric, width, settings.dropout, settings.batch_norm
        )
        self.view = nn.Parameter(torch.randint(2, (members, width)) * 2.0 - 1)
        self.body = nn.Sequential(
            *(
                hidden_layer(width, width, settings.dropout, settings.batch_norm)
                for _ in range(settings.layers - 1)
            )
        )
        self.head = nn.Parameter(torch.randn(members, width, layout.outputs) * 0.1 / math.sqrt(width))
        self.bias = nn.Parameter(torch.zeros(members, 1, layout.outputs))

    def forward(self, x: Tensor) -> Output:
        if len(self.frequency):
            waves = torch.cos(
                x[:, None, : self.numeric] * self.frequency + self.phase
            )  # (batch, size, numeric)
            x = torch.cat([x, waves.flatten(1).to(x.dtype)], dim=1)
        shared = self.first(x)  # (batch, width)
        views = shared * self.view[:, None].to(shared.dtype)  # (members, batch, width)
        hidden = self.body(views.flatten(0, 1)).view_as(views)
        return Output(torch.baddbmm(self.bias, hidden, self.head).transpose(0, 1), shared)
