"""Features and fits, stored by content. Any number of runs may share one cache, and be killed."""

import os
import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import joblib
from filelock import FileLock, Timeout

T = TypeVar("T")

_ABANDONED_AFTER_SECONDS = 6 * 3600


@dataclass(frozen=True)
class Cache:
    dir: str
    max_gb: float

    def get(self, key: str, mapped: bool = False) -> Any | None:
        """With `mapped`, arrays stay on disk, and processes share their memory."""
        path = self._path(key, ".entry")
        try:
            found = joblib.load(path, mmap_mode="r") if mapped else pickle.loads(path.read_bytes())
        except Exception:  # a missing, cut or garbled entry is a miss, however the unpickler fails
            return None
        with suppress(OSError):
            path.touch()
        return found

    def put(self, key: str, value: object, mapped: bool = False) -> None:
        """A full or read-only disk costs the reuse, not the run."""
        partial = self._path(uuid.uuid4().hex, ".partial")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                (joblib.dump if mapped else pickle.dump)(value, file)  # joblib is slow on many small objects
            partial.replace(self._path(key, ".entry"))
        except OSError:
            pass
        finally:
            with suppress(OSError):
                partial.unlink()

    def has(self, key: str) -> bool:
        return self._path(key, ".entry").exists()

    def get_or_make(self, key: str, make: Callable[[], T]) -> T:
        """Of the processes that ask at once, one makes the value and the others wait for it."""
        with self.claim(key):
            if (found := self.get(key, mapped=True)) is None:
                self.put(key, found := make(), mapped=True)
                found = self.get(key, mapped=True) or found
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
