"""The `outfold` program: picks the command, and turns a user's mistake into one message."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from outfold.commands.usage import COMMANDS, command_help, overview
from outfold.errors import UserError, nearest
from outfold.startup import lasting_objects, take_over_process

_INTERRUPTED = 130


def run() -> None:
    take_over_process()
    if sys.argv[1:2] == ["train"] and not any(word.startswith(("-", "tracking=none")) for word in sys.argv):
        _prepare_to_draw()
    code = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the workers' exit is left, which it would garble
    sys.exit(code)


def _prepare_to_draw() -> None:
    """Has the tracking process import what a report needs, on another core than this one's imports."""
    from outfold.tracking import process

    for module in ("outfold.report.run_report", "outfold.report.canvas"):
        process.submit(import_module, module)


def main(arguments: Sequence[str] | None = None) -> int:
    name, *words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in ("-h", "--help", "help"):
            print(overview())
        elif name == "--version":
            print(import_module("importlib.metadata").version("outfold"))
        elif name not in COMMANDS:
            raise UserError(f"There is no command '{name}'. {nearest(name, COMMANDS)}")
        elif {"-h", "--help"} & set(words):
            print(command_help(name))
        else:
            with lasting_objects():
                command = import_module(f"outfold.commands.{name.replace('-', '_')}")
            return command.main(words) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except (UserError, OSError, MemoryError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. Finished fits are kept, so the same command resumes.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or features, or lower engine.cores."
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
