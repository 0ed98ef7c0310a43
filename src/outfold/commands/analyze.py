"""outfold analyze"""

from outfold.commands.console import note
from outfold.studies.futures.analyze import PAGE, analyze, compose_analyze
from outfold.studies.futures.page import findings


def main(words: list[str]) -> None:
    recipe = compose_analyze(words)
    analysis = analyze(recipe, note)
    for text in analysis.lacking:
        note(text)
    print(*findings(analysis), sep="\n")
    print(f"See {recipe.folder / PAGE}, and its tables beside it.")
