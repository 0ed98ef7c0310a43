import subprocess
import sys

import pandas as pd

SCRIPT = """
import sys
from outfold.commands.main import run
try:
    run()
except SystemExit as end:
    assert not end.code and not {"mlflow", "sklearn", "torch", "matplotlib"} & set(sys.modules)
import lightgbm
assert lightgbm.LGBMClassifier(verbose=-1).fit([[0], [1]], [0, 1]).get_params()
"""


def test_predict_imports_no_training_library_and_scores_as_python_does(train, make_table):
    run = train(make_table(120), "model=[lightgbm,mlp]", "model.mlp.epochs=3", "splitter.folds=2")
    (new := make_table(1200, seed=1)).to_parquet("new.parquet")
    words = ["predict", f"run={run.folder}", "input=new.parquet", "output=s.parquet"]
    subprocess.run([sys.executable, "-c", SCRIPT, *words], check=True)
    pd.testing.assert_frame_equal(pd.read_parquet("s.parquet"), run.predict(new), atol=1e-6)
