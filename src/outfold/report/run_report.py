"""report.html: what a run scored, and the pictures that say how far to trust it."""

from collections.abc import Callable
from pathlib import Path

from outfold.report import forecast, predictions, training
from outfold.report.headline import headline
from outfold.report.page import Finding, Section, write_page
from outfold.runs.run import Run

Part = Callable[[Run], list[Section]]

_BY_TASK: dict[str, Part] = {
    "binary": predictions.binary_sections,
    "multiclass": predictions.multiclass_sections,
    "regression": predictions.regression_sections,
    "forecast": forecast.forecast_sections,
}


def write_report(run: Run) -> None:
    parts = (headline, _BY_TASK[run.info.task], training.stability_sections, training.making_sections)
    oof = run.validation.oof
    subtitle = (
        f"{run.info.task.capitalize()} task on {', '.join(run.predictor.schema.roles.target)} · "
        f"{len(oof.validated):,} rows scored out of fold · {', '.join(oof.predictions.scores)}"
    )
    sections = [section for part in parts for section in _drawn(part, run)]
    write_page(run.folder / "report.html", run.info.name, sections, subtitle)


def write_saved_report(folder: Path) -> None:
    """Raises a UserError for a run that needs code other than outfold's own."""
    run = Run.open(folder)
    _ = run.metric, run.validation, run.predictor  # here, or the page would show the error
    write_report(run)


def _drawn(part: Part, run: Run) -> list[Section]:
    """Hours of training must not be lost to a picture, so a failure is shown in the part's place."""
    try:
        return part(run)
    except Exception as error:
        return [Section("", [Finding(f"This part of the page could not be drawn: {error!r}", "warning")])]
