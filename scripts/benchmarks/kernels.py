"""The inner loops beside the notebook's, on the same arrays and all cores."""

import os
import sys
import time

import numpy as np

from benchmarks.measure import Setup, show
from outfold.config.composing import compose
from outfold.config.objects import build
from outfold.data.table import Column, Features, Targets
from outfold.metrics.metric import Truth
from outfold.models.model import FoldData
from outfold.numerics.rank_gauss import RankGauss

ROWS, COLUMNS, BLOCKS = 40_000, 320, 12
NOTEBOOK_MLP = {
    "layers": 3, "width": 256, "members": 1, "embedding": 0, "batch_norm": True, "dropout": 0.2,
    "group_dropout": 0.1, "batch_size": 1024, "learning_rate": 0.001, "patience": 100,
}  # fmt: skip


def _seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rank_gauss(setup: Setup) -> None:
    from sklearn.preprocessing import QuantileTransformer

    for shape in ((5_000, 30), (ROWS, COLUMNS), (1_000_000, 20)):
        x = np.random.default_rng(0).lognormal(size=shape).astype(np.float32)
        ours = min(_seconds(lambda x=x: RankGauss.fit(x)(x)) for _ in range(3))
        peer = _seconds(lambda x=x: QuantileTransformer(output_distribution="normal").fit_transform(x))
        show(shape=shape, seconds=ours, peer_seconds=peer, times_faster=peer / ours)


def epoch(setup: Setup) -> None:
    sys.path.append(str(setup.bench))
    import plain_recipe

    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((ROWS, COLUMNS), np.float32), (rng.random(ROWS) < 0.1).astype(np.int64)
    block, weight = np.arange(COLUMNS) % BLOCKS, np.ones(ROWS, np.float32)

    ends: list[float] = []  # the notebook scores once an epoch; a rising score keeps it going for nine
    plain_recipe.top_share_mcc = lambda *_: ends.append(time.perf_counter()) or min(len(ends), 6)
    plain_recipe.fit_mlp([x, x[:8], x[:8]], y, y[:8], weight, block, 0)

    features = Features(x, tuple(Column(str(at), str(each)) for at, each in enumerate(block)))
    targets = Targets("binary", "log", y[:, None].astype(np.float32), weight[:, None], Truth(y))
    data = FoldData(
        features, targets, features.take(slice(8)), targets.take(np.arange(8)), (), os.cpu_count()
    )
    settings = compose("train", ["model=mlp"]).config["model"]["mlp"] | NOTEBOOK_MLP
    _, short, long = (
        _seconds(lambda n=n: build(settings | {"epochs": n}, "mlp").fit(data, 0)) for n in (1, 9, 18)
    )
    ours, peer = (long - short) / 9, float(np.median(np.diff(ends)))
    show(seconds=ours, peer_seconds=peer, times_faster=peer / ours)
