"""The training loop of every network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from outfold.data.table import Features, row_chunks
from outfold.errors import UserError
from outfold.models.dense import DenseEncoder
from outfold.models.model import FoldData, resolve_auto
from outfold.models.nets.devices import default_device, seeded
from outfold.models.nets.inputs import Inputs
from outfold.models.nets.interface import Trainable
from outfold.models.nets.layers import Output
from outfold.models.nets.objective import BatchLoss
from outfold.models.nets.optimiser import AveragedAdamW
from outfold.models.probe import probe_rows
from outfold.models.stopping import EarlyStopping

_SCORING_ROWS = 2048
_EMBEDDINGS, _OWN = "0.weight", "1."  # in the state of what `_build` makes


@dataclass(frozen=True)
class _Schedule:
    """Counts steps. Checks go by steps, because a large table may overfit within its first epoch."""

    per_epoch: int
    between_checks: int
    checks: int

    @classmethod
    def of(cls, network: Trainable, rows: int) -> Self:
        """Also resolves the network's `batch_size` and `epochs`."""
        usual = 256 if rows < 12_000 else 512 if rows < 100_000 else 1024 if rows < 500_000 else 4096
        resolve_auto(network, batch_size=max(min(usual, rows // 8), 2))
        per_epoch = max(rows // max(int(network.batch_size), 2), 1)
        usual_steps = max(network.least_steps, 5 * per_epoch)
        steps = usual_steps if network.epochs == "auto" else network.epochs * per_epoch
        resolve_auto(network, epochs=-(-steps // per_epoch))
        between_checks = min(max(min(3 * per_epoch, 50), per_epoch // 6), steps)
        return cls(per_epoch, between_checks, round(steps / between_checks))


def train(network: Trainable, data: FoldData, stopping: EarlyStopping, seed: int) -> None:
    """Gives the network the averaged weights of the check that `stopping` picks."""
    device = _device(network.device)
    resolve_auto(network, device=str(device))
    dtype = torch.bfloat16 if network.mixed_precision and _has_bfloat16(device) else torch.float32
    encoder = network.encoder_
    kept_as = torch.float32 if encoder.embedded else dtype  # bfloat16 cannot hold a code
    inputs, evaluated = data.shared(
        ("tensors", type(encoder.scaler).__name__, encoder.embedded, device, kept_as),
        lambda: [_encode(encoder, each, device, kept_as) for each in (data.features, data.eval_features)],
    )
    probe = _encode(encoder, data.eval_features.take(probe_rows(len(evaluated))), device, torch.float32)
    schedule = _Schedule.of(network, len(inputs))
    autocast = torch.autocast(device.type, dtype, enabled=dtype != torch.float32, cache_enabled=False)
    best: dict[str, np.ndarray] = {}
    with _torch_state(seed, data.threads, device):
        module, averaged = (_build(network).to(device) for _ in range(2))
        _copy_state(network, module, averaged, inputs[:2].float())
        memory = network.averaging * schedule.between_checks
        optimiser = AveragedAdamW(
            module, averaged.eval(), network.learning_rate, network.weight_decay, memory
        )
        loss_of = BatchLoss(network, data.targets, device, seed)
        batches = _batches(
            len(inputs), schedule.per_epoch, data.targets.truth.query if network.contrastive else None
        )
        for check in range(1, schedule.checks + 1):
            for rows in islice(batches, schedule.between_checks):
                rows = rows.to(device)
                with autocast:
                    output = _forward(network, module, inputs.index_select(0, rows))
                optimiser.step(loss_of(output, rows))
            with autocast:
                finished = stopping.should_stop(
                    check, lambda: network.output(margins(network, averaged, evaluated))
                )
            if stopping.best_round == check:
                best = {name: each.cpu().numpy().copy() for name, each in averaged.state_dict().items()}
                if len(probe):  # again in float32, in which the saved network predicts
                    stopping.probe_output = network.output(margins(network, averaged, probe))
            if finished:
                break
    if not all(np.isfinite(each).all() for each in best.values()):
        raise UserError(f"The network diverged at learning_rate={network.learning_rate}. Lower it.")
    network.embeddings_ = best.pop(_EMBEDDINGS, None)
    network.weights_ = {name.removeprefix(_OWN): each for name, each in best.items()}


def restore(network: Trainable) -> nn.Sequential:
    with torch.random.fork_rng([]):
        module = _build(network)
    state = {_EMBEDDINGS: network.embeddings_} | {
        _OWN + name: each for name, each in network.weights_.items()
    }
    module.load_state_dict({name: torch.tensor(each) for name, each in state.items() if each is not None})
    return module.eval()


def margins(network: Trainable, module: nn.Sequential, inputs: Tensor | np.ndarray) -> np.ndarray:
    """(rows, members, outputs)."""
    with torch.inference_mode():
        parts = [
            _forward(network, module, part).margin for part in torch.as_tensor(inputs).split(_SCORING_ROWS)
        ]
        return torch.cat(parts).float().cpu().numpy()


def _build(network: Trainable) -> nn.Sequential:
    return nn.Sequential(Inputs(network), network.build(network.layout_))


@torch.no_grad()
def _copy_state(network: Trainable, module: nn.Sequential, copy: nn.Sequential, x: Tensor) -> None:
    """Averaging and saving see only the `state_dict`, so that alone must make the copy answer alike."""
    expected, name = _forward(network, module.eval(), x).margin, type(module[1]).__name__
    copy.load_state_dict(module.train().state_dict())
    if not torch.allclose(_forward(network, copy.eval(), x).margin, expected, atol=1e-4, equal_nan=True):
        raise UserError(
            f"{name} has weights that are not in its state_dict, or is random in eval mode. "
            "Keep layers in an nn.ModuleList, and tensors in nn.Parameter or register_buffer."
        )
    if not all(each.requires_grad for each in module.parameters()):
        raise UserError(f"{name} has frozen parameters. Keep those with register_buffer.")


def _forward(network: Trainable, module: nn.Sequential, x: Tensor) -> Output:
    """Runs the module, and makes a plain tensor the `Output` of one member."""
    result, outputs, name = module(x), network.layout_.outputs, type(module[1]).__name__
    if hasattr(result, "margin"):
        return result
    if not isinstance(result, Tensor):
        raise UserError(f"{name} returns a {type(result).__name__}. Return one tensor, of (batch, outputs).")
    if result.shape != (len(x), outputs) and (*result.shape, 1) != (len(x), outputs):
        raise UserError(
            f"{name} returns the shape {tuple(result.shape)} for {len(x)} rows. Return (batch, outputs), "
            f"with the number of outputs that it is given: {outputs} here."
        )
    if _is_squashed(result):
        raise UserError(f"{name} ends in a sigmoid or softmax, which outfold applies itself. Return logits.")
    if network.contrastive:
        raise UserError(f"contrastive needs a hidden layer. Let {name} return an Output, or set it to 0.")
    return Output(result.reshape(len(x), 1, outputs), result)


def _is_squashed(result: Tensor) -> bool:
    """Whether the last operation in training, other than a change of shape, makes probabilities."""
    operation = result.grad_fn
    while operation is not None and operation.name().startswith(("Squeeze", "View", "Select")):
        operation = operation.next_functions[0][0]
    return operation is not None and operation.name().startswith(("Sigmoid", "Softmax"))


def _batches(rows: int, per_epoch: int, query: np.ndarray | None) -> Iterator[Tensor]:
    """Endless, and nearly even, so that none is too small to normalise. With queries, rows come in pairs
    from one query."""
    starts = [2 * (rows // 2 * batch // per_epoch) for batch in range(1, per_epoch)]
    while True:
        order = torch.randperm(rows)
        if query is not None:
            pairs = order[torch.tensor(query)[order].argsort(stable=True)][: rows // 2 * 2].view(-1, 2)
            order = pairs[torch.randperm(len(pairs))].flatten()
        yield from order.tensor_split(starts)


def _encode(encoder: DenseEncoder, features: Features, device: torch.device, dtype: torch.dtype) -> Tensor:
    inputs = torch.empty(
        len(features), len(encoder.sources) + len(encoder.embedded), device=device, dtype=dtype
    )
    for rows in row_chunks(*inputs.shape):
        inputs[rows] = torch.from_numpy(encoder.with_codes(features.values[rows]))
    return inputs


def _device(name: str) -> torch.device:
    if name == "auto":
        return default_device()
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"torch cannot use device={name} here. Choose cpu or auto.") from error


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _torch_state(seed: int, threads: int, device: torch.device) -> Iterator[None]:
    """Leaves the caller's random stream and thread count as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with seeded(seed, device):
            yield
    finally:
        torch.set_num_threads(before)
