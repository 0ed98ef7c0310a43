"""Bytes to text: chardet names the encoding, and Python decodes it."""

import gzip
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from outfold.errors import UserError

_BOM = "\ufeff"
_MOST_BYTES = 32 << 20  # for chardet, which holds them all at once; `predict` must stay flat in memory


@contextmanager
def as_utf8(path: Path, encoding: str | None, notes: list[str]) -> Iterator[Path]:
    """A file with the text of `path` in plain UTF-8 with \\n line ends: itself, or a temporary copy."""
    encoding = encoding or _detect_encoding(path, notes)
    is_utf8 = encoding.lower() in ("utf-8", "utf8") and path.suffix.lower() != ".gz"
    if is_utf8 and not any("\r" in chunk or _BOM in chunk for chunk in _chunks(path, encoding, newline="\n")):
        yield path.absolute()
        return
    # DuckDB needs a download for most encodings, takes mixed line ends only if it may cut long rows,
    # and miscounts the rows to skip when a quote follows a byte order mark.
    with tempfile.TemporaryDirectory(prefix="outfold-") as folder:
        with (copy := Path(folder, "table.csv")).open("wb") as file:
            for number, chunk in enumerate(_chunks(path, encoding, newline=None)):
                try:
                    file.write((chunk if number else chunk.removeprefix(_BOM)).encode())
                    file.flush()
                except OSError as error:
                    raise UserError(
                        f"{path} needs a temporary copy in {folder}: {error.strerror}. "
                        "Make room there, or set TMPDIR to another folder."
                    ) from None
        yield copy


def _open(path: Path, encoding: str, newline: str | None) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, newline=newline)
    return path.open(encoding=encoding, newline=newline)


def _detect_encoding(path: Path, notes: list[str]) -> str:
    import chardet

    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        found = chardet.detect(
            file.read(_MOST_BYTES),
            max_bytes=_MOST_BYTES,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=False,
        )
    if (encoding := found["encoding"]) is None:
        raise UserError(f"{path} is not text. Give it the ending of its format, or set dataset.encoding.")
    if not encoding.lower().startswith(("utf", "ascii")):
        notes.append(f"{path} was read as {encoding}. If its letters look wrong, set dataset.encoding.")
    return "utf-8" if encoding == "ascii" else encoding


def _chunks(path: Path, encoding: str, newline: str | None) -> Iterator[str]:
    try:
        with _open(path, encoding, newline) as file:
            while chunk := file.read(1 << 20):
                yield chunk
    except LookupError:
        raise UserError(
            f"dataset.encoding is '{encoding}', which is unknown. Use a name such as utf-8, cp1252 or gbk."
        ) from None
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} throughout ({error}). Set dataset.encoding.") from None
