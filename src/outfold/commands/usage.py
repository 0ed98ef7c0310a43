"""The help texts. A command's keys and examples are the comments of its file in conf/."""

from outfold.paths import CONF

COMMANDS = {
    "train": "train and cross-validate; with -m, sweep",
    "predict": "score a new file with a saved model",
    "evaluate": "score a run against labels that came later, or on its holdout",
    "backtest": "trade a run's scores, and show what is left after costs",
    "compare": "say whether one run is really better than another",
    "blend": "combine finished runs without training",
    "tune": "search for model parameters with Optuna",
    "seed-search": "search the seed of a small table's split",
    "explain": "show which features drive a run's scores",
    "audit": "look for leaks and drift before a long run",
    "analyze": "study life cycles, prices, margins and fees of futures",
    "ui": "open MLflow's UI on the runs, best first",
    "cache": "show the cache's size, or clear it",
    "completion": "set up tab completion",
}


def overview() -> str:
    lines = [f"  {name:<12} {summary}" for name, summary in COMMANDS.items()]
    return "\n".join(["usage: outfold COMMAND [key=value ...]", "", *lines, "", "Each has its own --help."])


def command_help(name: str) -> str:
    files = [f"{name}.yaml", *(["dataset/file.yaml"] if name == "train" else [])]
    # What follows a file's `hydra:` line is plumbing.
    texts = [(CONF / file).read_text("utf-8").partition("\nhydra:")[0].rstrip() for file in files]
    return "\n\n".join([f"outfold {name}: {COMMANDS[name]}", *texts])
