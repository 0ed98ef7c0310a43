"""Optuna proposes, the folds are fitted one at a time, and a trial that falls behind is dropped."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from outfold.blending.predictions import Objective
from outfold.engine.cross_validation import cross_validated_value, fit_folds, gather_out_of_fold
from outfold.engine.experiment import Experiment
from outfold.engine.runner import Runner
from outfold.metrics.metric import Metric
from outfold.studies.searching import Budget
from outfold.studies.tune.space import Space

if TYPE_CHECKING:
    import optuna

_TRIALS_BEFORE_PRUNING = 5


@dataclass(frozen=True)
class Trial:
    drawn: dict[str, Any]  # as Optuna has them
    settings: dict[str, Any]
    by_fold: list[float]  # the metric on the folds so far, after each but the last
    value: float | None  # cross-fitted on all folds; None if the trial was pruned


@dataclass(frozen=True)
class Search:
    space: Space
    experiment_with: Callable[[dict[str, Any]], Experiment]
    metric: Metric
    runner: Runner
    seed: int
    prune: bool

    def trials(self, earlier: Sequence[Trial], budget: Budget) -> Iterator[Trial]:
        """The trials that follow the `earlier` ones. They are the same wherever the search was cut."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        distributions = {key: each.distribution() for key, each in self.space.items()}
        study = optuna.create_study(
            direction="maximize" if self.metric.maximise else "minimize",
            pruner=optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING),
        )
        for trial in earlier:
            study.add_trial(
                optuna.trial.create_trial(
                    state=_state(trial),
                    value=trial.value if trial.value is not None else trial.by_fold[-1],
                    params=trial.drawn,
                    distributions=distributions,
                    intermediate_values=dict(enumerate(trial.by_fold)),
                )
            )
        number = len(earlier)
        while budget.allows(number):
            study.sampler = optuna.samplers.TPESampler(seed=hash((self.seed, number)) % 2**32)
            asked = study.ask(distributions)
            if (finished := self._run(asked, budget)) is None:
                return
            study.tell(asked, finished.value, _state(finished))
            number += 1
            yield finished

    def _run(self, asked: "optuna.Trial", budget: Budget) -> Trial | None:
        """None if time runs out first."""
        settings = {key: each.setting(asked.params[key]) for key, each in self.space.items()}
        experiment, by_fold = self.experiment_with(settings), list[float]()
        for value, last in values_by_fold(experiment, self.runner):
            if last and math.isfinite(value):
                return Trial(asked.params, settings, by_fold, value)
            asked.report(value, len(by_fold))
            by_fold.append(value)
            if self.prune and asked.should_prune():
                break
            if not budget.allows(asked.number):
                return None
        return Trial(asked.params, settings, by_fold, None)


def values_by_fold(experiment: Experiment, runner: Runner) -> Iterator[tuple[float, bool]]:
    """After each fold, the metric so far, and whether that fold was the last."""
    dataset, metric = experiment.dataset, experiment.metric
    for count in range(1, len(experiment.folds)):
        oof = gather_out_of_fold(experiment, fit_folds(experiment, runner, count))
        # Too few folds to cross-fit the post-processing. That flatters all trials alike, and only prunes.
        fitted = experiment.post_processing.fitted(
            oof.predictions, Objective(dataset.task.name, metric, oof.truth)
        )
        scored = fitted.apply(oof.predictions.take(oof.validated))
        yield metric.measure(oof.truth.take(oof.validated), *scored), False
    yield cross_validated_value(experiment, runner), True


def best_of(trials: Sequence[Trial], metric: Metric) -> Trial | None:
    complete = [(metric.sign * trial.value, trial) for trial in trials if trial.value is not None]
    return max(complete, key=lambda pair: pair[0])[1] if complete else None


def _state(trial: Trial) -> "optuna.trial.TrialState":
    from optuna.trial import TrialState

    return TrialState.PRUNED if trial.value is None else TrialState.COMPLETE
