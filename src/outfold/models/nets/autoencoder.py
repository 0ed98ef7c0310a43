"""The supervised autoencoder: a code that must both rebuild the input and predict the target."""

import torch
from torch import Tensor, nn

from outfold.models.nets.interface import Layout
from outfold.models.nets.layers import Output, hidden_layer


class SupervisedAutoencoder(nn.Module):
    def __init__(
        self,
        layout: Layout,
        *,
        code: int,
        layers: int,
        width: int,
        noise: float,
        reconstruction: float,
        dropout: float,
    ) -> None:
        super().__init__()
        columns = layout.inputs
        self.noise, self.reconstruction = noise, reconstruction
        self.encoder = hidden_layer(columns, code, dropout, batch_norm=True)
        self.decoder = nn.Linear(code, columns)
        self.side_head = nn.Sequential(
            hidden_layer(columns, code, dropout, batch_norm=True),
            nn.Linear(code, layout.outputs),
        )
        widths = [columns + code] + [width] * (layers - 1)
        self.head = nn.Sequential(
            *(hidden_layer(inputs, width, dropout, batch_norm=True) for inputs in widths),
            nn.Linear(width, layout.outputs),
        )

    def forward(self, x: Tensor) -> Output:
        code = self.encoder(x + self.noise * torch.randn_like(x) if self.training else x)
        margin = self.head(torch.cat([x, code], dim=1))
        if not self.training:
            return Output(margin[:, None], code)
        # The side head only trains: it makes the rebuilt input keep what predicts the target.
        rebuilt = self.decoder(code)
        error = (rebuilt - x).float().square().mean()
        return Output(
            torch.stack([margin, self.side_head(rebuilt)], dim=1), code, self.reconstruction * error
        )
