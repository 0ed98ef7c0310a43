"""Features and fits, stored by content. Any number of runs may share one cache, and be killed."""

import os
import pickle
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import joblib
from filelock import FileLock, Timeout

T = TypeVar("T")

_ABANDONED_AFTER_SECONDS = 6 * 3600
_CHECKSUM_BYTES, _CHUNK_BYTES = 4, 1 << 20


@dataclass(frozen=True)
class Cache:
    """An entry is a pickle followed by its checksum, since a damaged array would load without complaint."""

    dir: str
    max_gb: float

    def get(self, key: str, mapped: bool = False) -> Any | None:
        """With `mapped`, arrays stay on disk, and processes share their memory."""
        path = self._path(key, ".entry")
        try:
            with path.open("rb") as file:
                if _checksum(file, path.stat().st_size - _CHECKSUM_BYTES) != file.read():
                    return None
            found = joblib.load(path, mmap_mode="r") if mapped else pickle.loads(path.read_bytes())
        except Exception:  # a missing, cut or garbled entry is a miss, however the unpickler fails
            return None
        with suppress(OSError):
            path.touch()
        return found

    def put(self, key: str, value: object, mapped: bool = False) -> bool:
        """Whether it was stored. A full or read-only disk costs the reuse, not the run."""
        partial = self._path(uuid.uuid4().hex, ".partial")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("w+b") as file:
                (joblib.dump if mapped else pickle.dump)(value, file)  # joblib is slow on many small objects
                file.write(_checksum(file, file.tell()))
            partial.replace(self._path(key, ".entry"))
            return True
        except OSError:
            return False
        finally:
            with suppress(OSError):
                partial.unlink()

    def has(self, key: str) -> bool:
        return self._path(key, ".entry").exists()

    def get_or_make(self, key: str, make: Callable[[], T]) -> T:
        """Of the processes that ask at once, one makes the value and the others wait for it."""
        with self.claim(key):
            if (found := self.get(key, mapped=True)) is None:
                found = make()
                if self.put(key, found, mapped=True):
                    with suppress(FileNotFoundError):  # another run may have trimmed it already
                        found = joblib.load(self._path(key, ".entry"), mmap_mode="r")
        return found

    @contextmanager
    def claim(self, key: str, wait: bool = True) -> Iterator[bool]:
        """Gives False if another process has the key and `wait` is off. A killed holder lets go."""
        with ExitStack() as held:
            claimed = True
            try:
                held.enter_context(FileLock(self._path(key, ".lock"), timeout=-1 if wait else 0))
            except Timeout:
                claimed = False
            except OSError:  # nothing can be stored here, so there is nothing to guard
                pass
            yield claimed

    def size(self) -> int:
        return sum(stat.st_size for _, stat in self._files(".entry"))

    def trim(self) -> None:
        """Remove the least recently used entries that exceed the limit, and what killed runs left."""
        room = self.max_gb * 1e9
        # Features are large and quick to make again, so they go before any fit.
        by_worth = sorted(
            self._files(".entry"), key=lambda file: (file[0].name.startswith("fit"), file[1].st_mtime)
        )
        for path, stat in reversed(by_worth):
            if stat.st_size > room:
                path.unlink(missing_ok=True)
            else:
                room -= stat.st_size
        for path, stat in self._files(".partial", ".lock"):
            if stat.st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                path.unlink(missing_ok=True)

    def clear(self) -> None:
        for path, _ in self._files(".entry", ".partial", ".lock"):
            path.unlink(missing_ok=True)

    def _path(self, key: str, suffix: str) -> Path:
        return Path(self.dir, f"{key}.outfold{suffix}")

    def _files(self, *suffixes: str) -> Iterator[tuple[Path, os.stat_result]]:
        """Only our own, so that a cache.dir shared with anything else does it no harm."""
        for suffix in suffixes:
            for path in Path(self.dir).glob(f"*.outfold{suffix}"):
                with suppress(FileNotFoundError):
                    yield path, path.stat()


def _checksum(file: BinaryIO, size: int) -> bytes:
    """The CRC-32 of the file's first `size` bytes. It leaves the file just after them."""
    file.seek(0)
    crc = 0
    for start in range(0, size, _CHUNK_BYTES):
        crc = zlib.crc32(file.read(min(_CHUNK_BYTES, size - start)), crc)
    return crc.to_bytes(_CHECKSUM_BYTES)
