"""The default networks' forward passes in NumPy, since importing torch takes longer than most predictions.

Each follows its module in evaluation mode, and takes that module's `state_dict`. The reload check holds
every saved network to what torch gave in training.
"""

from collections.abc import Mapping

import numpy as np

Weights = Mapping[str, np.ndarray]

_BATCH_NORM_EPSILON = 1e-5  # torch's


def embedded(x: np.ndarray, codes: int, embeddings: np.ndarray | None) -> np.ndarray:
    """As `inputs.Inputs`."""
    if embeddings is None or not codes:
        return x
    return np.hstack([x[:, :-codes], embeddings[x[:, -codes:].astype(np.int64)].reshape(len(x), -1)])


def shared_mlp(weights: Weights, x: np.ndarray, layers: int, multiplier: float) -> np.ndarray:
    """As `mlp.SharedMLP`. Gives (rows, members, outputs)."""
    if (phase := multiplier * weights["phase"]).size:
        waves = np.cos(phase + x[:, None, : phase.shape[1]] * (multiplier * weights["frequency"]))
        x = np.hstack([x, waves.reshape(len(x), -1)])
    shared = x @ (weights["first.weight"] * (multiplier * weights["gate"])).T + weights["first.bias"]
    hidden = _silu(_batch_norm(weights, "body.0.0", weights["shift"] + shared * weights["scale"]))
    for layer in range(1, layers):
        hidden = _linear(weights, f"body.{layer}.0", hidden)
        hidden = _silu(_batch_norm(weights, f"body.{layer}.1.0", hidden))
    return (hidden @ weights["head"]).transpose(1, 0, 2)


def gated_mlp(
    weights: Weights, x: np.ndarray, layers: int, activation: str, residual: bool, multiplier: float
) -> np.ndarray:
    """As `deep.GatedMLP`. Gives (rows, 1, outputs)."""
    act = _silu if activation == "silu" else _relu
    hidden = act(x @ (weights["first.weight"] * (multiplier * weights["gate"])).T + weights["first.bias"])
    for name in (f"later.{layer}" for layer in range(layers - 1)):
        if residual:
            size = np.sqrt(np.square(hidden).mean(axis=1, keepdims=True) + np.finfo(np.float32).eps)
            hidden = hidden + act(_linear(weights, name, hidden / size))
        else:
            hidden = act(_linear(weights, name, hidden))
    return _linear(weights, "head", hidden)[:, None]


def _linear(weights: Weights, name: str, x: np.ndarray) -> np.ndarray:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _batch_norm(weights: Weights, name: str, x: np.ndarray) -> np.ndarray:
    if f"{name}.running_var" not in weights:
        return x
    gain = weights[f"{name}.weight"] / np.sqrt(weights[f"{name}.running_var"] + _BATCH_NORM_EPSILON)
    return (x - weights[f"{name}.running_mean"]) * gain + weights[f"{name}.bias"]


def _silu(x: np.ndarray) -> np.ndarray:
    half = x / 2
    return half + half * np.tanh(half)  # x times its sigmoid, with nothing that can overflow


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)
