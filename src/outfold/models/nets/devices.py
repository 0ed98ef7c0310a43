"""The device that a network trains on, and its random streams."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from outfold.models.gpus import own_gpu


def default_device() -> torch.device:
    return torch.device(own_gpu(torch.cuda.device_count() if torch.cuda.is_available() else 0))


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds the CPU's stream and the device's, and puts both back after.

    `torch.manual_seed` would also seed every other GPU, and leave it so.
    """
    if device.type == "cpu":
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            yield
        return
    with torch.random.fork_rng([device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)
        yield
