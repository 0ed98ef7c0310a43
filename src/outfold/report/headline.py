"""The top of a run's page: the honest score, and findings in plain sentences."""

from collections.abc import Iterator

from outfold.report.page import Finding, Section, Stat
from outfold.report.scales import number
from outfold.runs.run import Run

_CHANCE = {"mcc": 0.0, "auc": 0.5}
_MOST_STATS = 6


def headline(run: Run) -> list[Section]:
    findings = [
        *(_against_chance(run) if run.validation.oof.honest else []),
        *_flattery(run),
        *_blend(run),
        *_overrides(run),
        *_unfinished_fits(run),
    ]
    return [Section("", [*_stats(run), *findings, *map(Finding, run.info.notes)])]


def _stats(run: Run) -> list[Stat]:
    figures, own = run.metrics, run.info.metric_name
    others = [
        name for name in figures if not name.endswith(("_low", "_high")) and not name.startswith("fits_")
    ]
    stats = []
    for name in sorted(others, key=lambda name: (name != own, name != f"{own}_careful"))[:_MOST_STATS]:
        detail = "tuned and scored on the same rows" if name.endswith("_tuned") else ""
        if (ends := _interval(run, name)) is not None:
            detail = f"95% interval {number(ends[0], 3)} to {number(ends[1], 3)}"
        elif name == own:
            detail = "too few groups or times for an interval"
        honest = name == (own if run.validation.oof.honest else f"{own}_careful")
        stats.append(Stat(f"honest {name}" if honest else name, number(figures[name]), detail))
    return stats


def _interval(run: Run, name: str) -> tuple[float, float] | None:
    low, high = run.metrics.get(f"{name}_low"), run.metrics.get(f"{name}_high")
    return None if low is None or high is None else (low, high)


def _against_chance(run: Run) -> Iterator[Finding]:
    name = run.info.metric_name if run.info.metric_name in _CHANCE else "mcc"
    if (ends := _interval(run, name)) is not None:
        if ends[0] > _CHANCE[name]:
            yield Finding(
                f"The model beats chance: all of {name}'s interval is above {_CHANCE[name]:g}.", "good"
            )
        else:
            text = f"The model may be no better than chance: {name}'s interval reaches {_CHANCE[name]:g}."
            yield Finding(text, "warning")
    elif (last := run.metrics.get("accuracy_last")) is not None and (ends := _interval(run, "accuracy")):
        verdict = "beats" if ends[0] > last else "does not clearly beat"
        text = f"The forecast {verdict} repeating the last value, whose accuracy is {number(last)}."
        yield Finding(text, "good" if ends[0] > last else "warning")
    elif (r2 := run.metrics.get("r2")) is not None:
        if r2 > 0:
            yield Finding(f"The model explains {r2:.1%} of the target's variance on rows that it never saw.")
        else:
            yield Finding("The model does no better than always predicting the average.", "warning")


def _flattery(run: Run) -> Iterator[Finding]:
    if (gap := run.metrics.get("mcc_tuned", 0) - run.metrics.get("mcc", 1)) >= 0.001:
        yield Finding(
            f"Tuning on the scored rows would flatter mcc by {gap:.3f}. The honest figure does not."
        )


def _blend(run: Run) -> Iterator[Finding]:
    by_model, sign = run.validation.by_model, 1 if run.info.maximise else -1
    if len(by_model) > 1 and (value := run.metrics.get(run.info.metric_name)) is not None:
        best = max(by_model, key=lambda name: sign * by_model[name])
        verdict = "beats" if sign * value > sign * by_model[best] else "does not beat"
        yield Finding(
            f"The blend {verdict} its best model, {best}: {number(value)} against {number(by_model[best])}."
        )


def _overrides(run: Run) -> Iterator[Finding]:
    name, figures, ends = run.info.metric_name, run.metrics, _interval(run, "override_gain")
    if f"{name}_without_override" not in figures:
        return
    verdict = "there is no interval to judge that by"
    if ends is not None:
        verdict = "a real gain" if ends[0] > 0 else "a loss" if ends[1] < 0 else "no clear gain"
        verdict += f" (95% interval {number(ends[0], 3)} to {number(ends[1], 3)})"
    yield Finding(
        f"Overriding the top rows takes {name} from {number(figures[f'{name}_without_override'])} to "
        f"{number(run.value)}: {verdict}. Overrides in the saved model: {figures['overrides']}.",
        "good" if ends is not None and ends[0] > 0 else "note",
    )


def _unfinished_fits(run: Run) -> Iterator[Finding]:
    # The others follow a fixed path, whose end may well be the best.
    for model in (name for name, settings in run.config["model"].items() if "patience" in (settings or {})):
        fits = [
            fit for fit in run.validation.fits if fit.model == model and len(fit.curve) > 1 and fit.rounds
        ]
        if 2 * (cut_short := sum(fit.rounds[0] == fit.curve[-1, 0] for fit in fits)) > len(fits):
            yield Finding(
                f"{model} was still improving at its last round in {cut_short} of {len(fits)} fits. "
                "Allow it more.",
                "warning",
            )
