"""Gets a fit for every fold × model × seed: from the cache where it can, else from an engine."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from outfold.engine.cache import Cache
from outfold.engine.excerpt import Excerpt
from outfold.engine.jobs import Fit, FitJob, FitName, JobBatch, cached_fit
from outfold.hashing.fingerprint import fingerprint
from outfold.models.model import Model
from outfold.splitters.folds import Fold
from outfold.tasks.dataset import Dataset

T = TypeVar("T")

_NETWORKS = ("deep", "dense")  # families

# Called with how many fits are done, and how many there are to train.
Progress = Callable[[int, int], None]


class Engine(Protocol):
    def run(
        self, dataset: Dataset, batches: list[JobBatch], cache: Cache
    ) -> Iterator[tuple[JobBatch, list[Fit]]]: ...

    def map(self, job: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        """Runs short jobs, in order, wherever the libraries that the fits used are already imported."""


@dataclass(frozen=True)
class Runner:
    engine: Engine
    cache: Cache
    progress: Progress | None = None
    # Called with each model's name and its first fit. It may raise, to stop the training.
    check_first_fit: Callable[[str, Fit], None] | None = None
    # Whether it serves one run, and holds on to all of its fits, with no help from the cache.
    keeps_all: bool = False
    # A search asks for the same fits again, and must not train them twice where the cache cannot keep them.
    # It asks twice for each trial: for the first fold, and for all.
    _latest: deque[dict[str, Fit]] = field(default_factory=deque, init=False, repr=False)

    @property
    def seconds_trained(self) -> float:
        """The time of all the fits that it holds and did not take from the cache."""
        held = {key: fit for each in self._latest for key, fit in each.items()}
        return sum(fit.seconds for fit in held.values() if not fit.reused)

    def fit(
        self,
        dataset: Dataset,
        folds: Sequence[Fold],
        models: Mapping[str, Model],
        seeds: Sequence[int],
        rounds: Mapping[str, tuple[int, ...]] | None = None,
        more_seeds: Mapping[str, tuple[int, ...]] | None = None,
        deadline: float | None = None,
    ) -> dict[FitName, Fit]:
        """`rounds` is for folds that hold no rows back to stop on, and `more_seeds` for single models.
        Fits that have not ended by the `deadline`, a `time.time()`, are given up and left out."""
        keys: dict[FitName, str] = {}
        found: dict[str, Fit | None] = {}
        excerpts: dict[str, Excerpt] = {}  # by the key of each fit
        batches = []
        for number, fold in enumerate(folds):
            excerpt = Excerpt.for_fold(dataset, fold)
            fold_key, missing = f"features-{excerpt.key(dataset, fold)}", defaultdict(list)
            for name, model in models.items():
                fixed = (rounds or {}).get(name, ())
                for seed in (*seeds, *(more_seeds or {}).get(name, ())) if model.seeded else seeds[:1]:
                    key = f"fit-{fingerprint(fold_key, model, fixed, seed if model.seeded else None)}"
                    keys[FitName(number, name, seed)], excerpts[key] = key, excerpt
                    if key not in found and found.setdefault(key, self._known(key)) is None:
                        # A single fold has too few families to keep the workers busy.
                        family = (model.family or name) + (f" {name}" if len(folds) == 1 else "")
                        missing[family].append(FitJob(key, name, model, seed, fixed, deadline))
            batches += [JobBatch(fold_key, family, fold, tuple(jobs)) for family, jobs in missing.items()]
        unchecked = set(models)

        def check_if_first(name: str, key: str, fit: Fit | None) -> None:
            if self.check_first_fit is not None and fit is not None and name in unchecked:
                self.check_first_fit(name, _for_table(fit, excerpts[key]))
                unchecked.remove(name)

        for fit_name, key in keys.items():
            check_if_first(fit_name.model, key, found[key])
        found |= self._train(dataset, batches, check_if_first)
        fits = {name: fit for name, key in keys.items() if (fit := found[key]) is not None}
        if not any(found.keys() <= each.keys() for each in self._latest):
            self._latest.append({keys[name]: fit for name, fit in fits.items()})
            if len(self._latest) > 2 and not self.keeps_all:
                self._latest.popleft()
        return {name: _for_table(fit, excerpts[keys[name]]) for name, fit in fits.items()}

    def _known(self, key: str) -> Fit | None:
        if (fit := next((each[key] for each in self._latest if key in each), None)) is None:
            return cached_fit(self.cache, key)
        return fit if self.keeps_all else replace(fit, reused=True)

    def _train(
        self, dataset: Dataset, batches: list[JobBatch], on_fit: Callable[[str, str, Fit], None]
    ) -> dict[str, Fit]:
        if not batches:
            return {}
        # One family at a time, networks first: neighbours in the queue then make different folds'
        # features instead of waiting for the same, and the shortest fits fill the end.
        batches.sort(
            key=lambda batch: (not batch.family.startswith(_NETWORKS), batch.family, -len(batch.fold.train))
        )
        batches = _users_models_first(batches)
        trained: dict[str, Fit] = {}
        total, report = (
            sum(len(batch.jobs) for batch in batches),
            self.progress or (lambda done, total: None),
        )
        report(0, total)
        for batch, fits in self.engine.run(dataset, batches, self.cache):
            for job, fit in zip(batch.jobs, fits, strict=False):
                trained[job.key] = fit
                on_fit(job.name, job.key, fit)
            report(len(trained), total)
        with suppress(OSError):
            self.cache.trim()
        return trained


def _for_table(fit: Fit, excerpt: Excerpt) -> Fit:
    """A fit is made and cached in its excerpt's positions and codes, which other tables may share."""
    return replace(
        fit, pipeline=excerpt.pipeline_for_table(fit.pipeline), model=excerpt.model_for_table(fit.model)
    )


def _users_models_first(batches: list[JobBatch]) -> list[JobBatch]:
    """Moves one batch of each to the front, so that a fault in new code shows before the long wait."""
    first: dict[str, JobBatch] = {}
    for batch in batches:
        if any(not type(job.model).__module__.startswith("outfold.") for job in batch.jobs):
            first.setdefault(batch.family, batch)
    return sorted(batches, key=lambda batch: batch is not first.get(batch.family))
