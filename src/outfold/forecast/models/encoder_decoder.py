"""An encoder that reads the last days, and a decoder that emits the next ones, one at a time."""

import numpy as np
import torch
from torch import Tensor, nn

from outfold.forecast.models.seq2seq import Seq2Seq
from outfold.models.nets.layers import Dropout, Output, hidden_layer
from outfold.models.networks import Layout


class Encoder(nn.Module):
    """For classes and numbers: the window's summary and the row's other columns give the logits."""

    def __init__(self, settings: Seq2Seq, layout: Layout) -> None:
        super().__init__()
        window = settings.window_
        context = np.setdiff1d(np.arange(layout.inputs), window[:-1])  # with the row's own time
        self.groups = [torch.tensor(each.copy()) for each in (window, context)]
        self.encoder = nn.GRU(window.shape[1], settings.encoder_width, batch_first=True)
        self.hidden = hidden_layer(
            settings.encoder_width + len(context), settings.width, settings.dropout, False
        )
        self.readout = nn.Linear(settings.width, layout.outputs)
        nn.init.zeros_(self.readout.weight)

    def forward(self, x: Tensor) -> Output:
        with torch.autocast(x.device.type, enabled=False):
            window, context = (x[:, at].float() for at in self.groups)
            hidden = self.hidden(torch.cat([self.encoder(window)[1][0], context], dim=1))
            return Output(self.readout(hidden)[:, None], hidden)


class EncoderDecoder(nn.Module):
    """The decoder gets only what is known at the origin: each step's covariates, and its own last output.
    It is never shown a true value, in training either, so it trains as it will be used."""

    def __init__(self, settings: Seq2Seq, layout: Layout) -> None:
        super().__init__()
        window, ahead, width = settings.window_, settings.ahead_, settings.width
        context = np.setdiff1d(np.arange(len(layout.block)), ahead)
        self.groups = [torch.tensor(each.copy()) for each in (window, context, ahead)]
        self.targets = layout.outputs // len(ahead)
        self.encoder = nn.GRU(window.shape[1], settings.encoder_width, batch_first=True)
        # Slow features tell one date from another, and the network would learn the dates by heart.
        self.forget = Dropout(settings.context_dropout)
        self.bridge = nn.Sequential(
            nn.Linear(settings.encoder_width + len(context), 2 * width),
            nn.SiLU(),
            Dropout(settings.dropout),
            nn.Linear(2 * width, width),
            nn.Tanh(),
        )
        self.covariates = nn.Sequential(nn.Linear(ahead.shape[1], settings.covariate_width), nn.SiLU())
        self.decoder = nn.GRUCell(settings.covariate_width + self.targets, width)
        self.readout = nn.Linear(width, self.targets)
        self.direct = nn.Linear(ahead.shape[1], self.targets, bias=False)
        nn.init.zeros_(self.direct.weight)

    def forward(self, x: Tensor) -> Output:
        # Small recurrent layers are slower in bfloat16, and their errors add up along the steps.
        with torch.autocast(x.device.type, enabled=False):
            # (batch, days, channels), (batch, columns), (batch, steps, channels)
            window, context, ahead = (x[:, at].float() for at in self.groups)
            state = summary = self.bridge(
                torch.cat([self.encoder(window)[1][0], self.forget(context)], dim=1)
            )
            emitted = [state.new_zeros(len(x), self.targets)]
            for known, direct in zip(
                self.covariates(ahead).unbind(1), self.direct(ahead).unbind(1), strict=True
            ):
                state = self.decoder(torch.cat([known, emitted[-1]], dim=1), state)
                emitted.append(self.readout(state) + direct)
            return Output(torch.stack(emitted[1:], dim=2).flatten(1)[:, None], summary)
