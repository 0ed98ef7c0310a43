"""outfold blend"""

from outfold.commands.console import note
from outfold.commands.summary import print_run
from outfold.config.composing import compose
from outfold.studies.blend.blend import blend


def main(words: list[str]) -> None:
    print_run(blend(compose("blend", words), note))
