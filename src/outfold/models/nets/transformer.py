"""A small Transformer whose tokens are the blocks of features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from outfold.models.nets.interface import Layout
from outfold.models.nets.layers import Dropout, Output


class BlockTransformer(nn.Module):
    owner: Tensor

    def __init__(
        self, layout: Layout, *, layers: int, width: int, heads: int, max_tokens: int, dropout: float
    ) -> None:
        super().__init__()
        # Attention costs the square of the tokens, so surplus blocks share one.
        token = torch.tensor(layout.block) % max_tokens
        owner = nn.functional.one_hot(token).float()  # (columns, tokens)
        self.register_buffer("owner", owner / owner.sum(0).sqrt(), persistent=False)
        self.embedding = nn.Parameter(torch.randn(len(token), width))
        self.position = nn.Parameter(torch.randn(owner.shape[1], width))
        self.layers = nn.Sequential(*(_Layer(width, heads, dropout) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, layout.outputs)

    def forward(self, x: Tensor) -> Output:
        weight = self.owner[:, :, None] * self.embedding[:, None]  # (columns, tokens, width)
        tokens = (x @ weight.flatten(1)).view(len(x), *self.position.shape) + self.position
        hidden = self.norm(self.layers(tokens).mean(1))
        return Output(self.head(hidden)[:, None], hidden)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), Dropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.SiLU(),
            Dropout(dropout),
            nn.Linear(2 * width, width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        # each (batch, heads, tokens, width / heads)
        query, key, value = self.project(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.merge(
            scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        )
        return tokens + self.feed(tokens)
