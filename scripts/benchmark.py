"""Reproduces the figures in the docs.

    python scripts/benchmark.py SECTION... [--suite DIR] [--autogluon PYTHON] [--statsforecast PYTHON]

The suite is a folder with `bench/` (the scorer and the peers' scripts) and `data/`. It is kept outside
the repository, because some of the data may not be redistributed. Each peer runs in an environment of
its own, whose Python is given. Run nothing else on the machine meanwhile.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import kernels, peers, recipes, scale
from benchmarks.measure import Setup


def study(script: str, *arguments: str, tables: str = ""):
    """A section that is a script of its own."""

    def run(setup: Setup) -> None:
        folders = sorted(setup.data.glob(f"tables/{tables}")) if tables else []
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments, *folders], check=False)

    return run


SECTIONS = {
    "tables": peers.tables,
    "wide": peers.wide,
    "budget": peers.budget,
    "glucose": peers.glucose,
    "market": peers.market,
    "futures": peers.futures,
    "one-row": peers.one_row,
    "epoch": kernels.epoch,
    "rank-gauss": kernels.rank_gauss,
    "large": scale.large,
    "streaming": scale.streaming,
    "sweep": scale.sweep,
    "commands": scale.commands,
    "ablation": recipes.ablation,
    "tails": recipes.tails,
    "noise": study("noise_study.py"),
    "dependence": study("dependence_study.py", tables="*"),
    "compare": study("compare_study.py"),
    "audit": study("audit_study.py", tables="*"),
    "faults": study("fault_study.py"),
    "seed-screen": study("seed_search_study.py", "--speed"),
    "explain": study("benchmark_explain.py"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    for option in ("--suite", "--autogluon", "--statsforecast"):
        parser.add_argument(option, type=lambda text: Path(text).absolute())
    args = parser.parse_args()
    for name in args.sections:
        print(f"# {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            SECTIONS[name](Setup(args.suite, args.autogluon, args.statsforecast))


if __name__ == "__main__":
    main()
