"""Tensors as plain values, for saving a user's model that holds some."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_DTYPES = {str(each): each for each in vars(torch).values() if isinstance(each, torch.dtype)}


def tensor_parts(tensor: Tensor) -> list[Any]:
    """The arguments of `tensor_from`."""
    values = tensor.detach().cpu()
    values = values.float() if values.dtype == torch.bfloat16 else values  # NumPy has no such type
    return [values.numpy(), str(tensor.dtype), tensor.requires_grad, isinstance(tensor, nn.Parameter)]


def tensor_from(values: np.ndarray, dtype: str, requires_grad: bool, is_parameter: bool) -> Tensor:
    """On the CPU, wherever it was trained."""
    tensor = torch.tensor(values, dtype=_DTYPES[dtype])
    return nn.Parameter(tensor, requires_grad) if is_parameter else tensor.requires_grad_(requires_grad)
