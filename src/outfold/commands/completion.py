"""outfold completion"""

import os

from outfold.commands.usage import COMMANDS


def main(words: list[str]) -> None:
    """Prints the line that sets completion up; or, when the shell calls, the words that could follow."""
    if "COMP_LINE" not in os.environ:
        print("complete -o nospace -o default -C 'outfold completion' outfold")
        return
    line = os.environ["COMP_LINE"][: int(os.environ.get("COMP_POINT", 10**6))]
    command, space, rest = line.partition(" ")[2].lstrip().partition(" ")
    if not space:
        print("\n".join(f"{name} " for name in COMMANDS if name.startswith(command)))
    elif command in COMMANDS:
        print("\n".join(_overrides(command, rest.removeprefix("-m "))))


def _overrides(command: str, line: str) -> list[str]:
    from hydra.plugins.completion_plugin import DefaultCompletionPlugin

    from outfold.config.composing import loader

    matches = DefaultCompletionPlugin(loader())._query(command, line)
    # The shell takes what follows `=` for a word of its own.
    return [match.partition("=")[2] for match in matches] if "=" in line.rpartition(" ")[2] else matches
