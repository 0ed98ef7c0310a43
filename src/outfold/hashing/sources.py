"""Finds the code that a class or function depends on, so that an edit to it can make fits stale."""

import ast
import hashlib
import importlib.util
import inspect
import site
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_INSTALLED = (*site.getsitepackages(), site.getusersitepackages())


def version_of(name: str) -> str:
    """A library's version. For a user's module, a hash of it and of all their modules that it uses.

    `name` is that of a module which has been imported.
    """
    module = sys.modules[name]
    if not _is_users(module):
        return str(getattr(sys.modules[_top(name)], "__version__", ""))
    in_use = _modules_in_use(module)
    sources = {each.__name__: _source_of_module(each) for each in in_use}
    # `from settings import ALPHA` leaves no trace of its module among the objects, so imports are read too.
    waiting = [(each.__name__, each.__package__ or "") for each in in_use]
    while waiting:
        importer, package = waiting.pop()
        for imported in _imports(sources[importer], package):
            if imported not in sources and (spec := _users_spec(imported, importer)) is not None:
                sources[imported] = _source_of_spec(spec)
                waiting.append((imported, spec.parent or ""))
    constants = {each.__name__: _constants(each) for each in in_use}
    return hashlib.sha256(repr([sorted(each.items()) for each in (sources, constants)]).encode()).hexdigest()


def _modules_in_use(module: ModuleType) -> set[ModuleType]:
    """The module, and those of the user's that its global objects come from, at any depth."""
    seen, waiting = {module}, [module]
    while waiting:
        used = {inspect.getmodule(each) for each in vars(waiting.pop()).values()}
        new = {each for each in used if each and each not in seen and _is_users(each)}
        seen |= new
        waiting += new
    return seen


def _constants(module: ModuleType) -> str:
    """Plain values with upper-case names, which may come from a file, the environment or a notebook."""
    public = {name: value for name, value in vars(module).items() if name.isupper() and name[0] != "_"}
    return repr({name: value for name, value in public.items() if _is_plain(value)})


def _is_plain(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | str)


@cache
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """The full names of all that the source may import, inside functions too, and of their packages."""
    names: list[str] = []
    with suppress(SyntaxError, ValueError):  # a compiled extension
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):  # a relative import outside a package
                    base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                    names += [f"{base}.{alias.name}" for alias in node.names]
    return tuple(dict.fromkeys(prefix for name in names for prefix in prefixes(name)))


def prefixes(name: str) -> Iterator[str]:
    """a.b.c gives a, a.b and a.b.c."""
    parts = name.split(".")
    return (".".join(parts[: count + 1]) for count in range(len(parts)))


def _users_spec(name: str, importer: str) -> ModuleSpec | None:
    """Finds a module without importing it or its packages. None for a library, or if there is none."""
    if _is_standard_or_ours(name) or name == "__main__":
        return None
    if "." in name:
        parent = _users_spec(name.rpartition(".")[0], importer)
        folders = parent and parent.submodule_search_locations
        return PathFinder.find_spec(name, list(folders)) if folders else None
    spec = (
        getattr(sys.modules[name], "__spec__", None)
        if name in sys.modules
        else importlib.util.find_spec(name)
    )
    if spec is None:
        return None
    places = spec.submodule_search_locations or [str(spec.origin)]
    return spec if name == _top(importer) or not any(each.startswith(_INSTALLED) for each in places) else None


def _is_users(module: ModuleType) -> bool:
    if _is_standard_or_ours(module.__name__):
        return False
    installed = str(getattr(module, "__file__", None)).startswith(_INSTALLED)
    return not (installed and hasattr(sys.modules[_top(module.__name__)], "__version__"))


def _is_standard_or_ours(name: str) -> bool:
    return _top(name) == "outfold" or _top(name) in sys.stdlib_module_names


def _top(name: str) -> str:
    return name.partition(".")[0]


def _source_of_spec(spec: ModuleSpec) -> bytes:
    if spec.name in sys.modules:
        return _source_of_module(sys.modules[spec.name])
    return Path(spec.origin).read_bytes() if spec.origin and Path(spec.origin).is_file() else b""


def _source_of_module(module: ModuleType) -> bytes:
    path = Path(getattr(module, "__file__", None) or "")
    if path.is_file():
        return _read_once(path, _Load(module.__spec__))
    # A package may have no code. A notebook's cannot be read, so what it trains is never reused.
    return b"" if hasattr(module, "__path__") else uuid.uuid4().bytes


class _Load:
    """One import of a module. It holds the spec, whose address a later import could otherwise be given."""

    def __init__(self, spec: ModuleSpec | None) -> None:
        self.spec = spec

    def __hash__(self) -> int:
        return id(self.spec)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Load) and other.spec is self.spec


@cache
def _read_once(path: Path, load: _Load) -> bytes:
    """An edit counts from the module's next import or reload, as it does for the code that runs."""
    return path.read_bytes()
