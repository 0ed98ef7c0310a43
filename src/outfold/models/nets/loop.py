"""The training loop of every network."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from outfold.data.table import Features, row_chunks
from outfold.errors import UserError
from outfold.models.dense import DenseEncoder
from outfold.models.model import FoldData
from outfold.models.nets.objective import BatchLoss
from outfold.models.networks import Network
from outfold.models.stopping import EarlyStopping

_SCORING_ROWS = 2048


def train(network: Network, data: FoldData, stopping: EarlyStopping, seed: int) -> dict[str, np.ndarray]:
    """The averaged weights at the epoch that `stopping` picks."""
    device = _device(network.device)
    dtype = torch.bfloat16 if _has_bfloat16(device) else torch.float32
    inputs, held = data.shared(
        ("tensors", device),
        lambda: [
            _encode(network.encoder_, each, device, dtype) for each in (data.features, data.held_features)
        ],
    )
    size = _batch_size(len(inputs)) if network.batch_size == "auto" else network.batch_size
    steps = max(
        len(inputs) // max(size, 2), 1
    )  # leftover rows join the batches, so none is too small to normalise
    autocast = torch.autocast(device.type, dtype, enabled=dtype != torch.float32, cache_enabled=False)
    best: dict[str, np.ndarray] = {}
    with _torch_state(seed, data.threads):
        module, averaged = (network.build(network.layout_).to(device) for _ in range(2))
        optimiser = _AveragedAdamW(module, averaged.eval(), network, steps)
        loss_of = BatchLoss(network, data.targets, device, seed)
        block = torch.tensor(network.layout_.block, device=device)
        for epoch in range(1, network.epochs + 1):
            order = _shuffle(len(inputs), data.targets.truth.query if network.contrastive else None)
            for rows in _batches(order.to(device), steps):
                with autocast:
                    output = module(drop_blocks(inputs.index_select(0, rows), block, network.group_dropout))
                optimiser.step(loss_of(output, rows))
            with autocast:
                finished = stopping.should_stop(epoch, lambda: network.output(margins(averaged, held)))
            if stopping.best_round == epoch:
                best = {name: each.cpu().numpy().copy() for name, each in averaged.state_dict().items()}
            if finished:
                break
    if not all(np.isfinite(each).all() for each in best.values()):
        raise UserError(f"The network diverged at learning_rate={network.learning_rate}. Lower it.")
    return best


def restore(network: Network) -> nn.Module:
    with torch.random.fork_rng([]):
        module = network.build(network.layout_)
    module.load_state_dict({name: torch.tensor(each) for name, each in network.weights_.items()})
    return module.eval()


def margins(module: nn.Module, inputs: Tensor | np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        parts = [module(part).margin for part in torch.as_tensor(inputs).split(_SCORING_ROWS)]
        return torch.cat(parts).float().cpu().numpy()


def drop_blocks(x: Tensor, block: Tensor, share: float) -> Tensor:
    """Group dropout: for each row, whole blocks go to 0, with the features derived from them."""
    if not share:
        return x
    kept = torch.rand(int(block.max()) + 1, len(x), device=x.device) >= share
    return x * (kept / (1 - share)).to(x.dtype).index_select(0, block).T


class _AveragedAdamW:
    """Fused AdamW, and a running average of the weights that does a decaying rate's work at any epoch.

    It calls torch's functional form, because the optimiser classes import the compiler, which takes
    longer than a small fit.
    """

    def __init__(self, module: nn.Module, averaged: nn.Module, network: Network, steps: int) -> None:
        self._weights = list(module.parameters())
        self._mean, self._square = ([torch.zeros_like(each) for each in self._weights] for _ in range(2))
        self._counts = [each.new_zeros(()) for each in self._weights]
        self._now, self._average = (
            [each for each in source.state_dict().values() if each.is_floating_point()]
            for source in (module, averaged)
        )
        self._network, self._memory, self._done = network, max(network.averaging * steps, 1), 0

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._weights, materialize_grads=True)
        self._done += 1
        with torch.no_grad():
            adamw(
                self._weights,  # type: ignore[arg-type]
                [each.contiguous() for each in gradients],
                self._mean,
                self._square,
                [],
                self._counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=self._network.learning_rate,
                weight_decay=self._network.weight_decay,
                eps=1e-8,
                maximize=False,
            )
            torch._foreach_lerp_(self._average, self._now, 1 / min(self._done, self._memory))


def _batch_size(rows: int) -> int:
    return int(np.clip(rows // 40, 32, 1024 if rows < 400_000 else 4096))


def _shuffle(rows: int, query: np.ndarray | None) -> Tensor:
    """With queries, rows come in pairs from one query."""
    order = torch.randperm(rows)
    if query is None:
        return order
    pairs = order[torch.tensor(query)[order].argsort(stable=True)][: rows // 2 * 2].view(-1, 2)
    return pairs[torch.randperm(len(pairs))].flatten()


def _batches(order: Tensor, steps: int) -> tuple[Tensor, ...]:
    """Nearly even batches that start at even places, so that pairs stay whole."""
    return order.tensor_split([2 * (len(order) // 2 * step // steps) for step in range(1, steps)])


def _encode(encoder: DenseEncoder, features: Features, device: torch.device, dtype: torch.dtype) -> Tensor:
    inputs = torch.empty(len(features), len(encoder.sources), device=device, dtype=dtype)
    for rows in row_chunks(*inputs.shape):
        inputs[rows] = torch.from_numpy(encoder(features.values[rows]))
    return inputs


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"torch cannot use device={name} here. Choose cpu or auto.") from error


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _torch_state(seed: int, threads: int) -> Iterator[None]:
    """Leaves the caller's random stream and thread count as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
