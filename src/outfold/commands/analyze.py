"""outfold analyze"""

from outfold.commands.console import note
from outfold.recipe.analyze import PAGE, analyze
from outfold.recipe.composing import compose
from outfold.studies.futures.page import findings


def main(words: list[str]) -> None:
    named = any(word.startswith("experiment=") for word in words)
    recipe = compose("analyze", words if named else ["experiment=futures", *words])
    analysis = analyze(recipe, note)
    for text in analysis.lacking:
        note(text)
    print(*findings(analysis), sep="\n")
    print(f"See {recipe.folder / PAGE}, and its tables beside it.")
