"""The optimiser of every network."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


@dataclass
class _Group:
    weights: list[Tensor]
    decay: float
    state: list[list[Tensor]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        mean, square = ([torch.zeros_like(each) for each in self.weights] for _ in range(2))
        self.state = [mean, square, [], [each.new_zeros(()) for each in self.weights]]


class AveragedAdamW:
    """Fused AdamW, and a running average of the weights that does a decaying rate's work at any step."""

    # torch.optim.AdamW imports the compiler, which made the default `outfold train` on 3,000 rows 12% slower.
    # The functional form does not.

    def __init__(
        self, module: nn.Module, averaged: nn.Module, rate: float, decay: float, memory: float
    ) -> None:
        named = dict(module.named_parameters())
        matrices = [name for name, each in named.items() if "weight" in name and each.ndim > 1]
        self._groups = [
            _Group([named[name] for name in matrices], decay),
            _Group([each for name, each in named.items() if name not in matrices], 0.0),
        ]
        self._now, self._average = (
            [each for each in source.state_dict().values() if each.is_floating_point()]
            for source in (module, averaged)
        )
        self._rate, self._memory, self._done = rate, max(memory, 1), 0

    def step(self, loss: Tensor) -> None:
        weights = [each for group in self._groups for each in group.weights]
        gradients = iter(torch.autograd.grad(loss, weights, materialize_grads=True))
        self._done += 1
        with torch.no_grad():
            for group in self._groups:
                mean, square, largest, counts = group.state
                adamw(
                    group.weights,
                    [next(gradients).contiguous() for _ in group.weights],
                    mean,
                    square,
                    largest,
                    counts,
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.95,
                    lr=self._rate,
                    weight_decay=group.decay,
                    eps=1e-8,
                    maximize=False,
                )
            # The average starts short, to forget the random start quickly.
            torch._foreach_lerp_(self._average, self._now, max(1 / self._memory, 3 / (self._done + 2)))
