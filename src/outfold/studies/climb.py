"""`seconds=N`: adds models, settings and seeds to an experiment for as long as the time lasts.

The order depends on the first fold's results, and never on the clock, so a longer run repeats a shorter
one's fits from the cache and goes on from there.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from threadpoolctl import threadpool_limits

from outfold.blending.predictions import Objective
from outfold.config.ladder import Ladder
from outfold.engine.cross_validation import gather_out_of_fold, refit_rounds
from outfold.engine.experiment import Experiment
from outfold.engine.jobs import Fit, FitName
from outfold.engine.runner import Runner
from outfold.engine.screening import Screening, can_screen
from outfold.models.model import Model
from outfold.splitters.folds import Fold

_TRIED_AT_A_TIME = 4
_MOST_SEEDS = 24  # more add nothing but time to predict
_WORTH_MORE = 0.1  # the share of the blend from which a model gets its variants early, and more seeds
# Scoring, saving and reporting take about: a fixed time, a time for each fit, and so many blends.
_CLOSING_SECONDS, _CLOSING_A_FIT, _CLOSING_BLENDS = 1.5, 0.05, 1.6
_AIM = 0.96  # the share of the budget at which a run is meant to end
COMMAND_SECONDS = 2.5  # that the command line spends before and after: on imports, and on MLflow


def climb(experiment: Experiment, ladder: Ladder, runner: Runner, started: float) -> Experiment:
    """The experiment with all that could be fitted in time, for a run that `started` at that `time.time()`.

    Its first model is fitted whatever that takes. The `runner` must keep all its fits.
    """
    state = _Climb(replace(experiment, models={}, may_drop=()), runner, started + _AIM * ladder.seconds)
    blended = [name for name, model in experiment.models.items() if model.is_blended]
    # A decision rule needs its auxiliary models.
    needed = {name: each for name, each in experiment.models.items() if name not in blended[1:]}
    state.complete(needed, experiment.seeds, deadline=None)
    state.try_out({name: experiment.models[name] for name in blended[1:]}, experiment.may_drop)

    worth, variants = state.usefulness(), ladder.variants
    ranked = sorted(variants, key=lambda name: -worth.get(variants[name].parent, 0))
    early = [name for name in ranked if worth.get(variants[name].parent, 0) >= _WORTH_MORE]
    for number, names in enumerate((early, ranked[len(early) :])):
        for start in range(0, len(names), _TRIED_AT_A_TIME):
            some = names[start : start + _TRIED_AT_A_TIME]
            # Each costs about twice as much as its parent, and a trial that cannot be followed up is wasted.
            some = state.affordable({name: 2 * state.cost(variants[name].parent, done=0) for name in some})
            state.try_out({name: variants[name].model for name in some}, may_drop=some)
        state.add_seeds(up_to=_MOST_SEEDS if number else 1)
    return replace(state.experiment, notes=(*experiment.notes, state.note(experiment)))


@dataclass
class _Climb:
    experiment: Experiment  # with the models and seeds that are complete
    runner: Runner
    ends: float
    fits: dict[FitName, Fit] = field(default_factory=dict)  # theirs
    tried: dict[FitName, Fit] = field(default_factory=dict)  # first folds, of dropped models too
    speed: float = 1.0  # seconds of fitting that the engine does in a second
    blend_seconds: float = 0.0

    @property
    def deadline(self) -> float:
        """For the fits."""
        blends = _CLOSING_BLENDS * (len(self.experiment.folds) + 1)
        return self.ends - _CLOSING_SECONDS - _CLOSING_A_FIT * len(self.fits) - blends * self.blend_seconds

    def try_out(self, models: Mapping[str, Model], may_drop: Sequence[str]) -> None:
        """Fits them on the first fold, and on the others those that help and that there is time for."""
        if not models or time.time() >= self.deadline:
            return
        first = self._fit(self.experiment.folds[:1], models, self.experiment.seeds, self.deadline)
        self.tried |= first
        names = [name for name in models if any(each.model == name for each in first)]
        if can_screen(self.experiment):
            screening = Screening.of(self.experiment, self.fits | first)
            weak, worth = screening.weak(may_drop), screening.usefulness
            names = sorted((name for name in names if name not in weak), key=lambda name: -worth[name])
        chosen = self.affordable({name: self.cost(name, done=1) for name in names})
        self.complete(
            {name: models[name] for name in models if name in chosen}, self.experiment.seeds, self.deadline
        )
        if chosen:
            self._time_a_blend()

    def add_seeds(self, up_to: int) -> None:
        """Gives each of the useful models so many further seeds, one round at a time."""
        worth, models = self.usefulness(), self.experiment.models
        names = [name for name in sorted(worth, key=worth.__getitem__, reverse=True) if models[name].seeded]
        names = [name for name in names if worth[name] >= _WORTH_MORE] or names
        for seed in _further_seeds(self.experiment.seeds, up_to):
            lacking = [name for name in names if seed not in self.experiment.more_seeds.get(name, ())]
            chosen = self.affordable({name: self.cost(name, done=0) for name in lacking})
            self.complete({name: models[name] for name in chosen}, (seed,), self.deadline)

    def complete(self, models: Mapping[str, Model], seeds: tuple[int, ...], deadline: float | None) -> None:
        """Adds to the experiment each of these whose folds, and refit, all end before the `deadline`."""
        if not models:  # the runner would still hash every fold's rows
            return
        experiment = self.experiment
        fits = self._fit(experiment.folds, models, seeds, deadline)
        whole = _whole(models, fits, seeds, len(experiment.folds))
        if experiment.refit:
            rounds = refit_rounds(
                [(name, fit.trace.rounds) for name, fit in (self.fits | fits).items()], experiment.seeds
            )
            refits = self._fit([Fold.refit_on(experiment.refit_rows)], whole, seeds, deadline, rounds)
            whole = _whole(whole, refits, seeds, 1)
        self.fits |= {name: fit for name, fit in fits.items() if name.model in whole}
        more = dict(experiment.more_seeds)
        if seeds != experiment.seeds:
            more |= {name: (*more.get(name, ()), *seeds) for name in whole}
        self.experiment = experiment.with_models(experiment.models | whole, more)

    def usefulness(self) -> dict[str, float]:
        if can_screen(self.experiment):
            return Screening.of(self.experiment, self.fits).usefulness
        return {name: 1.0 for name, model in self.experiment.models.items() if model.is_blended}

    def note(self, wanted: Experiment) -> str:
        experiment = self.experiment
        seeds = {name: len(experiment.seeds) + len(more) for name, more in experiment.more_seeds.items()}
        bought = [name + (f" ({seeds[name]} seeds)" if name in seeds else "") for name in experiment.models]
        note = f"The time bought {', '.join(bought)}."
        if left_out := [name for name in wanted.models if name not in experiment.models]:
            note += f" It left out {', '.join(left_out)}, as weak or too slow."
        return note + (
            " The first model alone took longer." if len(bought) == 1 and time.time() > self.ends else ""
        )

    def _fit(
        self,
        folds: Sequence[Fold],
        models: Mapping[str, Model],
        seeds: Sequence[int],
        deadline: float | None,
        rounds: Mapping[str, tuple[int, ...]] | None = None,
    ) -> dict[FitName, Fit]:
        start, before = time.perf_counter(), self.runner.seconds_trained
        fits = self.runner.fit(self.experiment.dataset, folds, models, seeds, rounds, deadline=deadline)
        self.speed = max(self.speed, (self.runner.seconds_trained - before) / (time.perf_counter() - start))
        return fits

    def cost(self, model: str, done: int) -> float:
        """The seconds that a model's fits take after the first `done` folds, going by the first fold's."""
        experiment = self.experiment
        fits = self.fits | self.tried
        seeds = experiment.seeds if done else experiment.seeds[:1]
        first = sum(
            fit.seconds for name, fit in fits.items() if name[:2] == (0, model) and name.seed in seeds
        )
        rows = sum(len(fold.train) for fold in experiment.folds[done:])
        rows += len(experiment.refit_rows) if experiment.refit else 0
        return first * rows / len(experiment.folds[0].train) / self.speed

    def affordable(self, costs: Mapping[str, float]) -> list[str]:
        """In order, each that there is still time for."""
        chosen, left = [], self.deadline - time.time()
        for name, cost in costs.items():
            cost += _CLOSING_A_FIT * len(self.experiment.folds)
            if cost <= left:
                chosen.append(name)
                left -= cost
        return chosen

    @threadpool_limits.wrap(1)
    def _time_a_blend(self) -> None:
        experiment = self.experiment
        oof, start = gather_out_of_fold(experiment, self.fits), time.perf_counter()
        objective = Objective(experiment.dataset.task.name, experiment.metric, oof.truth)
        experiment.post_processing.fitted(oof.predictions, objective)
        self.blend_seconds = time.perf_counter() - start


def _whole(
    models: Mapping[str, Model], fits: Mapping[FitName, Fit], seeds: Sequence[int], folds: int
) -> dict[str, Model]:
    """The models that have all their fits."""
    fitted = Counter(name.model for name in fits)
    return {
        name: model
        for name, model in models.items()
        if fitted[name] == folds * (len(seeds) if model.seeded else 1)
    }


def _further_seeds(taken: Sequence[int], how_many: int) -> Iterator[int]:
    free = (seed for seed in count() if seed not in taken)
    return (next(free) for _ in range(how_many))
