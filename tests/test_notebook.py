import sys

import pytest
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

START = """
import outfold, pandas as pd
frame = pd.read_parquet("table.parquet")
keys = dict(model="linear", features="raw", tracking=None, overrides=["engine.cores=1", "splitter.folds=2"])
run = outfold.train(frame, "y", **keys)
run
"""


@pytest.fixture
def run_cell():
    """Runs code in a real kernel of this Python. Gives the HTML of its progress, and that of its result."""
    manager = KernelManager()
    manager._kernel_spec = KernelSpec(
        argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    )
    manager.start_kernel()
    client = manager.blocking_client()
    client.start_channels()
    client.wait_for_ready()

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append)["content"]
        assert reply["status"] == "ok", reply
        *progress, result = (
            each["content"]["data"]["text/html"] for each in messages if "data" in each["content"]
        )
        return progress, result

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.slow
def test_a_kernel_shows_progress_and_then_results_with_their_text_escaped(run_cell, make_table):
    make_table(200).rename(columns={"a": "<a>"}).to_parquet("table.parquet")
    progress, shown = run_cell(START)
    assert "0/2 fits" in progress[0] and "2/2 fits" in progress[-2] and progress[-1] == ""
    assert "95% interval" in shown and "<td>linear</td>" in shown and "The positive class" in shown
    _, shown = run_cell("outfold.compare([run, outfold.train(frame, 'y', ignore=['<a>'], **keys)])")
    assert "<td>worse</td>" in shown and "dataset.ignore" in shown and "<a>" not in shown
    progress, shown = run_cell("outfold.explain(run, frame=frame, rows=10)")
    assert "folds" in progress[0] and "<td>&lt;a&gt;</td>" in shown
