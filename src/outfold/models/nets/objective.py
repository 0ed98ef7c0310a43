"""What the loop minimises on a batch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from outfold.data.table import Targets
from outfold.models.losses import LARGEST_LOG, LOG_LINKED, custom_gradients
from outfold.models.nets.interface import Trainable
from outfold.models.nets.layers import Output

_TEMPERATURE = 0.2


class BatchLoss:
    def __init__(self, network: Trainable, targets: Targets, device: torch.device, seed: int) -> None:
        label = network.link_.label(targets.y)
        weight = np.where(np.isnan(label), 0, targets.weight)
        if network.scale_pos_weight != 1:
            weight = weight * np.where(label == 1, network.scale_pos_weight, 1)
        offset = network.link_.offset + np.log(network.scale_pos_weight)
        self._label, self._weight, self._offset = (
            torch.tensor(each, dtype=torch.float32, device=device)
            for each in (np.nan_to_num(label), weight, offset)
        )
        self._loss, self._contrastive = targets.loss, network.contrastive
        self._parameter = targets.loss_parameter
        self._gradients = custom_gradients(network.objective, seed)

    def __call__(self, output: Output, rows: Tensor) -> Tensor:
        margin = output.margin.float()  # (batch, members, outputs)
        label, weight = self._label[rows, None].expand_as(margin), self._weight[rows, None]
        if self._gradients is None:
            loss = (self._losses(margin, label) * weight).mean()
        else:
            loss = (margin * self._custom_gradient(margin, label, weight)).mean()
        if self._contrastive:
            loss = loss + self._contrastive * contrastive_loss(output.hidden)
        return loss + output.penalty

    def _losses(self, margin: Tensor, label: Tensor) -> Tensor:
        if self._loss == "log":
            return functional.binary_cross_entropy_with_logits(margin + self._offset, label, reduction="none")
        if self._loss == "softmax":
            return -label * (margin + self._offset).log_softmax(-1)
        if self._loss == "quantile":
            return (label - margin) * (self._parameter - (label < margin).float())
        if self._loss in LOG_LINKED:
            return self._half_deviances(margin.clamp(-LARGEST_LOG, LARGEST_LOG), label)
        by_name = {
            "squared": functional.mse_loss,
            "absolute": functional.l1_loss,
            "huber": functional.huber_loss,
        }
        return by_name[self._loss](margin, label, reduction="none")  # type: ignore[operator]

    def _half_deviances(self, margin: Tensor, label: Tensor) -> Tensor:
        """Less a term that the margin has no part in."""
        if self._loss == "poisson":
            return margin.exp() - label * margin
        first, second = 1 - self._parameter, 2 - self._parameter
        return (second * margin).exp() / second - label * (first * margin).exp() / first

    def _custom_gradient(self, margin: Tensor, label: Tensor, weight: Tensor) -> Tensor:
        """The boosters' gradient for each member, as a constant: a margin times it has just that gradient."""
        assert self._gradients is not None
        y, row_weight = label[:, 0, 0].cpu().numpy(), weight[:, 0, 0].cpu().numpy()
        members = [
            self._gradients(y, each, row_weight)[0] for each in margin.detach()[:, :, 0].T.cpu().numpy()
        ]
        return torch.tensor(np.stack(members, axis=1)[:, :, None]).to(margin)


def contrastive_loss(hidden: Tensor) -> Tensor:
    """Rows 0 and 1, 2 and 3, ... share a slice. Each first row must pick its partner out of the batch."""
    pairs = functional.normalize(hidden[: len(hidden) // 2 * 2].float().flatten(1)).unflatten(0, (-1, 2))
    likeness = pairs[:, 0] @ pairs[:, 1].T / _TEMPERATURE
    return functional.cross_entropy(likeness, torch.arange(len(pairs), device=hidden.device))
