"""outfold train"""

from dataclasses import replace

from outfold.commands.console import ProgressBar, note
from outfold.commands.summary import print_run
from outfold.config.composing import compose
from outfold.startup import is_own_process
from outfold.studies.train import train


def main(words: list[str]) -> int:
    if any(word.startswith(("-", "hydra.mode=")) for word in words):
        from outfold.commands.sweep import through_hydra

        return through_hydra(words)
    print_run(train(replace(compose("train", words), ends_process=is_own_process()), note, ProgressBar()))
    return 0
