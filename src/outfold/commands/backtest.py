"""outfold backtest"""

from outfold.commands.console import interval, note, print_table, required, trusted
from outfold.config.composing import compose
from outfold.runs.run import Run
from outfold.studies.backtest.backtest import PAGE, backtest
from outfold.studies.backtest.wording import result_sentence


def main(words: list[str]) -> None:
    config = compose("backtest", words).config
    result = backtest(
        Run.open(required(config, "run", "DIR"), trusted(config)), config, note, config["input"]
    )
    metrics = result.metrics
    names = [name for name in metrics if not name.endswith(("_low", "_high"))]
    print_table(["", "", "95% interval"], [[name, metrics[name], interval(metrics, name)] for name in names])
    print(f"{result_sentence(result)}\npage: {result.folder / PAGE}")
