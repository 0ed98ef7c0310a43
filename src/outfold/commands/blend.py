"""outfold blend"""

from outfold.commands.console import note
from outfold.commands.summary import print_run
from outfold.recipe.blend import blend
from outfold.recipe.composing import compose


def main(words: list[str]) -> None:
    print_run(blend(compose("blend", words), note))
