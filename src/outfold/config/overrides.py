"""Lets people type overrides as they would say them, where Hydra's grammar is stricter."""

import os
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException

from outfold.config.keys import key_of
from outfold.errors import UserError
from outfold.tracking.addresses import without_password

_PATHS = (
    *("dataset.path", "from", "run", "input", "like", "future"),
    *("output", "page", "hydra.run.dir", "hydra.sweep.dir", "cache.dir"),
)
# Keys whose values are names, however much they look like numbers: 2024_01_15, 1e3, true.
_NAMES = re.compile(
    r"name|runs?|ledger|of|portfolio|accept|tracking\.(?:experiment|register|tags\..+)|weights\.like"
    r"|dataset\.(?:target|group|time|slice|weight|id|fold|series|product|expiry|ignore|price|margin|fee"
    r"|customers|known|categorical|coerce|rename|sheet)"
)
_URI_VARIABLE = "OUTFOLD_TRACKING_URI"
_LIST_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^\[\],]+)""")


def for_hydra(words: Sequence[str], sweep: bool = False) -> list[str]:
    return [_rewrite(word, sweep) for word in words]


def parse(word: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(word)
    except HydraException:
        return None


def as_override(key: str, value: Any) -> str:
    """An override that gives `key` exactly this Python value."""
    return f"{key}={_spell(value)}"


def _spell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spell, value))}]"
    if isinstance(value, str | os.PathLike):
        return _quoted(escaped(str(value)))
    return "null" if value is None else str(value)


def escaped(text: str) -> str:
    """OmegaConf would read ${ as a reference, and halves the backslashes before it."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _rewrite(word: str, sweep: bool) -> str:
    key, equals, value = word.partition("=")
    if not equals:
        if word.startswith("~"):
            return word
        raise UserError(
            f"'{word}' is not of the form key=value. For a file, write dataset=file dataset.path={word}."
        )
    if key == "tracking.uri" and without_password(value) != value:
        # Hydra writes overrides to its logs and dumps, so the password goes round it.
        os.environ[_URI_VARIABLE] = value.strip("'\"")
        return f"{key}=${{oc.env:{_URI_VARIABLE}}}"
    if key.startswith("model.") and key.count(".") > 1:
        key = f"++{key}"  # any parameter of the library may be set; the model checks its name
    if re.fullmatch(r"tracking\.(?:tags|tags\..+|register|wait|outbox)", key):
        key = f"++{key}"  # any tag may be set, and an earlier run that `from` repeats lacks these keys
    if not _reads_as_meant(key, value, sweep):
        if value.startswith("[") and value.endswith("]"):
            value = _LIST_ITEM.sub(lambda item: _quoted_if_need_be(item[1].strip()), value)
        else:
            value = ",".join(map(_quoted_if_need_be, value.split(","))) if sweep else _quoted(value)
    if _NAMES.fullmatch(key_of(key)) and _holds_number(parse(f"{key}={value}")):
        value = _LIST_ITEM.sub(lambda item: _as_name(item[1].strip()), value)
    if parse(word := f"{key}={value}") is None:
        raise UserError(f"Cannot read the override {word}. Quote its value, as in \"{key}='...'\".")
    return word


def _reads_as_meant(key: str, value: str, sweep: bool) -> bool:
    if (override := parse(f"{key}={value}")) is None:
        return False
    if override.is_sweep_override():
        if not sweep and key not in _PATHS and not key.startswith("dataset."):
            raise UserError(
                f"{key}={value} gives several values. Add -m to sweep over them, or write a list in [ ]."
            )
        return sweep
    return key not in _PATHS or isinstance(override.value(), str | None)


def _quoted_if_need_be(item: str) -> str:
    return item if parse(f"key={item}") else _quoted(item)


def _holds_number(override: Override | None) -> bool:
    """Whether Hydra reads a number or a boolean in the value, be it a list or a plain sweep."""
    if override is None or override.value_type not in (ValueType.ELEMENT, ValueType.SIMPLE_CHOICE_SWEEP):
        return False

    def holds(value: Any) -> bool:
        return any(map(holds, value)) if isinstance(value, list) else isinstance(value, int | float)

    return holds(list(override.sweep_iterator()) if override.is_sweep_override() else override.value())


def _as_name(item: str) -> str:
    return _quoted(item) if _holds_number(parse(f"key={item}")) else item
