"""A small booster that is fitted many times on one binned sample, to compare splits and columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import lightgbm as lgb
import numpy as np

from outfold.dependence.evidence import ranks
from outfold.metrics.classification import auc
from outfold.metrics.metric import Truth
from outfold.splitters.folds import Cut
from outfold.studies.audit.sample import Sample

CUTS = 3
CELLS, ROWS = 1_200_000, 12_000  # the most that a probe's sample holds

_ROUNDS = 30
_PARAMETERS = {
    "objective": "l2",
    "learning_rate": 0.2,
    "num_leaves": 15,
    "max_bin": 63,
    "min_data_in_leaf": 10,
    "min_data_per_group": 10,
    "cat_smooth": 2,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Score:
    skill: float  # 0 is chance and 1 is perfect; NaN if no cut could be scored
    gain: np.ndarray  # each column's share of what the trees gained


class Probe:
    """Bins come from all the sample's rows. They see no label, and are the same in each comparison."""

    def __init__(self, sample: Sample) -> None:
        self.sample, columns = sample, sample.features.columns
        categories = [at for at, column in enumerate(columns) if column.categories]
        self._binned = lgb.Dataset(
            sample.features.values, sample.y[:, 0], params=_PARAMETERS, categorical_feature=categories
        ).construct()

    def fit(self, train: np.ndarray, without: Collection[int] = ()) -> list[lgb.Booster]:
        """A booster for each output. `train` holds positions in the sample, in rising order."""
        allowed = [float(at not in without) for at in range(len(self.sample.features.columns))]
        data, boosters = self._binned.subset(train.tolist()).construct(), []
        for y in self.sample.y[train].T:
            boosters.append(lgb.train(_PARAMETERS | {"feature_contri": allowed}, data.set_label(y), _ROUNDS))
        return boosters

    def score(self, cuts: Sequence[Cut], without: Collection[int] = ()) -> Score:
        sample, skills = self.sample, []
        gain = np.zeros(len(sample.features.columns))
        for train, valid in cuts:
            if min(len(train), len(valid)) < 2:
                continue
            for booster, y in zip(self.fit(train, without), sample.y[valid].T, strict=True):
                gain += booster.feature_importance("gain")
                if np.ptp(y):
                    skills.append(
                        skill_of(y, predict(booster, sample.features.values[valid]), sample.classes)
                    )
        return Score(float(np.mean(skills)) if skills else np.nan, gain / (gain.sum() or 1))


def predict(booster: lgb.Booster, values: np.ndarray) -> np.ndarray:
    return np.asarray(booster.predict(values, num_threads=1))


def skill_of(y: np.ndarray, score: np.ndarray, classes: bool) -> float:
    if classes:
        return 2 * auc(Truth(y), score) - 1
    return float(np.corrcoef(y, ranks(score))[0, 1]) if np.ptp(score) else 0.0


def folds_by(unit: np.ndarray) -> np.ndarray:
    """Each row's fold, at random, with each unit kept whole."""
    place = np.unique(unit, return_inverse=True)[1]
    return np.random.default_rng(0).permutation(place.max() + 1)[place] % CUTS


def cuts_of(fold: np.ndarray) -> list[Cut]:
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(CUTS)]


def cuts_within(cuts: Sequence[Cut], rows: np.ndarray) -> list[Cut]:
    """A few of the table's cuts, as positions in a sample of its rows."""
    return [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, valid)))
        for train, valid in spread(cuts, CUTS)
    ]


def spread(cuts: Sequence[Cut], most: int) -> list[Cut]:
    return [cuts[at] for at in np.unique(np.linspace(0, len(cuts) - 1, most).round().astype(int))]


def shuffled(cuts: Sequence[Cut], rows: int) -> list[Cut]:
    """Cuts of the same sizes, of rows taken at random."""
    swap = np.random.default_rng(0).permutation(rows)
    return [(np.sort(swap[train]), np.sort(swap[valid])) for train, valid in cuts]
