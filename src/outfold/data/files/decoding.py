"""Any text file as UTF-8 with plain line ends. chardet names the encoding."""

import codecs
import gzip
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from outfold.errors import UserError

_CHUNK = 1 << 20
_SAMPLE = 200_000


@contextmanager
def as_utf8(path: Path, encoding: str | None, notes: list[str]) -> Iterator[Path]:
    """The file itself where it is plain already, else a temporary copy."""
    if encoding is None:
        encoding = _encoding_of(path)
        if not encoding.lower().startswith(("utf", "ascii")):
            notes.append(f"{path} was read as {encoding}. If its letters look wrong, set dataset.encoding.")
    if _is_plain(path, encoding):
        yield path.absolute()
        return
    with tempfile.TemporaryDirectory(prefix="outfold-") as folder:
        copy = Path(folder, "table.csv")
        with copy.open("wb") as out:
            for number, chunk in enumerate(_decoded(path, encoding, newline=None)):
                try:
                    out.write((chunk if number else chunk.removeprefix("\ufeff")).encode())
                    out.flush()
                except OSError as error:
                    raise UserError(
                        f"{path} needs a temporary copy in {folder}: {error.strerror}. "
                        "Make room there, or set TMPDIR to another folder."
                    ) from None
        yield copy


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if _is_gzip(path) else path.open("rb")


def _encoding_of(path: Path) -> str:
    """chardet's verdict on the lines that are not ASCII, wherever in the file they are."""
    sample = b""
    with _open_bytes(path) as file:
        chunk = file.read(_CHUNK)
        if chunk[:100].count(0) > 2 or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            sample, chunk = chunk, b""  # wide characters cannot be cut into lines as bytes
        while chunk and len(sample) < _SAMPLE:
            if not chunk.isascii():
                lines = (chunk + file.readline(_CHUNK)).splitlines(keepends=True)
                sample += b"".join(line for line in lines if not line.isascii())
            chunk = file.read(_CHUNK)
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if found["encoding"] is None:
        raise UserError(f"{path} is not text. Give it the ending of its format, or set dataset.encoding.")
    return found["encoding"]


def _decoded(path: Path, encoding: str, newline: str | None) -> Iterator[str]:
    try:
        with _open_bytes(path) as file, io.TextIOWrapper(file, encoding, newline=newline) as text:
            while chunk := text.read(_CHUNK):
                yield chunk
    except LookupError:
        raise UserError(
            f"dataset.encoding is '{encoding}', which is unknown. Use a name such as utf-8, cp1252 or gbk."
        ) from None
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} throughout ({error}). Set dataset.encoding.") from None


def _is_plain(path: Path, encoding: str) -> bool:
    if _is_gzip(path) or encoding.lower() not in ("utf-8", "utf8"):
        return False
    return not any("\r" in chunk or chunk[0] == "\ufeff" for chunk in _decoded(path, encoding, newline="\n"))
