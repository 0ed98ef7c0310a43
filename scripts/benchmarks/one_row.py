"""Trains with defaults, and prints the median milliseconds in which the loaded model scores one row.

python one_row.py outfold|autogluon FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

who, folder = sys.argv[1], Path(sys.argv[2])
train, test = (pd.read_parquet(folder / f"{name}.parquet") for name in ("train", "test"))
if who == "outfold":
    import outfold

    predict = outfold.load(outfold.train(train, ["tracking=none"], target="target").folder).predict
else:
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor("target", eval_metric="mcc", verbosity=0).fit(
        train, presets="medium_quality"
    )
    predictor.persist()  # keeps its models in memory, as its docs advise for live scoring
    predict = predictor.predict

milliseconds = []
for row in (test.drop(columns="target").iloc[[number]] for number in range(200)):
    start = time.perf_counter()
    predict(row)
    milliseconds.append(1000 * (time.perf_counter() - start))
print(np.median(milliseconds))
