import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn import model_selection

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.splitters.kfold import KFold
from outfold.studies.seed_search import screen
from outfold.studies.seed_search.shuffle import unevenness_of_seeds


def chi_square(strata, cuts):
    counts = [np.bincount(strata[valid], minlength=strata.max() + 1) for _, valid in cuts]
    return chi2_contingency(counts, correction=False).statistic


def by_scikit_learn(strata, folds, seed):
    return chi_square(strata, model_selection.KFold(folds, shuffle=True, random_state=seed).split(strata))


def dataset_of(strata, group=None):
    words = ["dataset=file", "dataset.target=y", *([] if group is None else ["dataset.group=g"])]
    frame = pd.DataFrame({"y": [f"class {each}" for each in strata], "g": 0 if group is None else group})
    return load_dataset(compose("train", words).config, frame)


@pytest.mark.parametrize(
    ("rows", "folds", "classes"), [(7, 7, 2), (64, 2, 2), (65, 3, 4), (1025, 10, 3), (3503, 5, 2)]
)
def test_the_shuffle_gives_scikit_learns_folds(rows, folds, classes):
    strata = np.random.default_rng(rows).permutation(rows).astype(np.uint8) % classes
    seeds = np.array([0, 1, 2, 999_999, 2**31, 2**32 - 1])
    expected = [by_scikit_learn(strata, folds, seed) for seed in seeds]
    np.testing.assert_allclose(unevenness_of_seeds(seeds, strata, folds, np.inf), expected, atol=1e-9)


@pytest.mark.parametrize("cores", [1, 2])
def test_giving_seeds_up_early_changes_nothing(cores, monkeypatch):
    monkeypatch.setattr(screen, "_WORK_FOR_PROCESSES", 0)
    strata = (np.random.default_rng(0).random(203) < 0.3).astype(int)
    expected = np.argsort(
        np.round([by_scikit_learn(strata, 5, seed) for seed in range(500)], 9), kind="stable"
    )
    found = screen.evenest_seeds(KFold(5, 0, "none"), dataset_of(strata), 500, 25, cores)
    assert found.tolist() == expected[:25].tolist()


def test_groups_are_screened_on_their_own_folds():
    strata = (np.random.default_rng(0).random(200) < 0.3).astype(int)
    dataset = dataset_of(strata, np.arange(200) // 5)
    values = [chi_square(strata, KFold(4, seed, "none").split(dataset)) for seed in range(40)]
    found = screen.evenest_seeds(KFold(4, 0, "none"), dataset, 40, 4)
    np.testing.assert_allclose(np.array(values)[found], sorted(values)[:4])


def test_the_shuffle_compiles_where_numba_can_write_nothing():
    # Files stand where Numba would make its folders, which stops root too.
    shutil.copy(Path(screen.__file__).with_name("shuffle.py"), "shuffle.py")
    for name in ("__pycache__", "home"):
        Path(name).touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(Path("home").resolve()))
    code = "import shuffle; print(shuffle._twist(0, 2, 4))"
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ | folders, text=True) == "5\n"
