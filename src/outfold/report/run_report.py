"""report.html"""

from html import escape

from outfold.runs.run import Run


def write_report(run: Run) -> None:
    rows = "".join(
        f"<tr><td>{escape(name)}</td><td>{value:g}</td></tr>" for name, value in run.metrics.items()
    )
    (run.folder / "report.html").write_text(f"<!doctype html><table>{rows}</table>", "utf-8")
