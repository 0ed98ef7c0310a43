import pytest
import torch

from outfold import UserError
from outfold.engine.dask import number_workers
from outfold.models import gpus
from outfold.models.nets.devices import seeded

DEVICES = [
    "cpu",
    pytest.param("cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.mark.parametrize("device", DEVICES)
def test_a_fit_has_its_own_random_stream_and_leaves_the_callers_alone(device):
    torch.manual_seed(5)
    expected = torch.rand(3, device=device)
    torch.manual_seed(1)
    callers = torch.rand(3, device=device)
    torch.manual_seed(1)
    with seeded(5, torch.device(device)):
        assert torch.equal(torch.rand(3, device=device), expected)
    assert torch.equal(torch.rand(3, device=device), callers)


def test_dask_workers_that_see_the_same_gpus_take_them_in_turn(monkeypatch):
    seen = {
        "a:1": ("a", None),
        "a:2": ("a", None),
        "a:3": ("a", None),
        "b:1": ("b", "0,1"),
        "b:2": ("b", "1,0"),
    }
    taken = []
    for number in number_workers(seen).values():
        monkeypatch.setenv("OUTFOLD_WORKER", str(number))
        taken.append(gpus.own_gpu(2))
    assert taken == ["cuda:0", "cuda:1", "cuda:0", "cuda:0", "cuda:0"] and gpus.own_gpu(0) == "cpu"


@pytest.mark.parametrize(
    ("chosen", "count"), [("", 0), ("-1", 0), ("3,1", 2), ("0,-1,2", 1), ("GPU-8f-a", 1)]
)
def test_only_visible_gpus_count(monkeypatch, chosen, count):
    monkeypatch.setattr(gpus, "_listed_gpus", lambda: 4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert gpus.visible_gpus() == count


def test_a_full_gpu_is_one_message_and_other_errors_pass():
    with pytest.raises(UserError, match="GPU ran out of memory"), gpus.refusing_full_gpu():
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
    with pytest.raises(RuntimeError, match="size of tensor"), gpus.refusing_full_gpu():
        torch.ones(2) + torch.ones(3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_network_that_fills_a_real_gpu_is_refused_by_name(train, make_table):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(UserError, match=r"model\.mlp: The GPU ran out of memory"):
            train(make_table(), "model=mlp", "model.mlp.width=2048")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
