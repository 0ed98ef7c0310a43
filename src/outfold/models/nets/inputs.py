"""What stands between the encoded features and a network's own module."""

import torch
from torch import Tensor, nn

from outfold.models.nets.interface import Trainable


class Inputs(nn.Module):
    """Replaces the last columns, which are category codes, by their embeddings. Then drops blocks."""

    def __init__(self, network: Trainable) -> None:
        super().__init__()
        self.codes, self.group_dropout = len(network.encoder_.embedded), network.group_dropout
        self.block: Tensor
        self.register_buffer("block", torch.tensor(network.layout_.block), persistent=False)
        if self.codes:
            # From 0, so that a category that is seldom seen stays near the blank.
            self.weight = nn.Parameter(torch.zeros(network.encoder_.vocabulary, network.category_width))

    def forward(self, x: Tensor) -> Tensor:
        if self.codes:
            embeddings = nn.functional.embedding(x[:, -self.codes :].long(), self.weight, padding_idx=0)
            x = torch.cat([x[:, : -self.codes], embeddings.flatten(1)], dim=1)
        return drop_blocks(x, self.block, self.group_dropout) if self.training else x


def drop_blocks(x: Tensor, block: Tensor, share: float) -> Tensor:
    """Group dropout: for each row, whole blocks go to 0, with the features derived from them."""
    if not share:
        return x
    kept = torch.rand(int(block.max()) + 1, len(x), device=x.device) >= share
    return x * (kept / (1 - share)).to(x.dtype).index_select(0, block).T
