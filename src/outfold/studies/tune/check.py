"""The winner beside the defaults, on rows that the search never saw."""

from dataclasses import dataclass

from outfold.engine.cross_validation import cross_validate, refit
from outfold.engine.experiment import Experiment
from outfold.engine.runner import Runner
from outfold.metrics.bootstrap import with_interval
from outfold.studies.paired import Difference, Entry, differences
from outfold.studies.searching import HeldOut


@dataclass(frozen=True)
class Scores:
    claimed: float  # out of fold, on the search's rows
    held_out: dict[str, float]  # the metric and its interval


@dataclass(frozen=True)
class Check:
    defaults: Scores
    winner: Scores
    difference: Difference  # on the held rows
    rows: int
    defaults_led: bool  # in the search


def check_winner(defaults: Experiment, winner: Experiment, held: HeldOut, runner: Runner) -> Check:
    """Each is scored by the model that `train` would save for it."""
    metric, entries, scores = defaults.metric, [], []
    for experiment in (defaults, winner):
        validation, models = cross_validate(experiment, runner)
        if experiment.refit:
            models = refit(experiment, runner, validation)[0]
        entries.append(entry := Entry(*validation.post_processing.apply(held.predictions(models))))
        held_out = with_interval(metric, held.truth, entry.score, entry.prediction, held.units)
        scores.append(Scores(validation.metrics[metric.name], held_out))
    (difference,) = differences(entries[0], entries[1:], metric, held.truth, held.units, pairs=1)
    defaults_led = metric.sign * scores[0].claimed >= metric.sign * scores[1].claimed
    return Check(scores[0], scores[1], difference, len(held.rows), defaults_led)
