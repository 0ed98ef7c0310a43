"""outfold audit"""

import textwrap

from outfold.commands.console import note, print_table
from outfold.config.composing import compose
from outfold.studies.audit.audit import FIGURES, PAGE, audit
from outfold.studies.audit.drift import Drift

LEAK_FOUND = 3  # 1 is a mistake in the command, and shells use 2


def main(words: list[str]) -> int:
    recipe = compose("audit", words)
    result = audit(recipe, note)
    for finding in result.findings:
        print(_wrapped(f"{finding.level}: {finding.message}"))
        print(_wrapped(f"  {finding.fix}"), end="\n\n")
    if result.flattery:
        rows = [[each.split, each.honest, each.flattered] for each in result.flattery]
        print_table(["split", result.measure, "ignoring it"], rows)
        print()
    if result.drift is not None:
        _print_drift(result.drift)
    leaks, warnings = len(result.leaks), len(result.findings) - len(result.leaks)
    print(f"{'Failed' if leaks else 'Passed'}. Likely leaks: {leaks}. Warnings: {warnings}.")
    print(f"See {recipe.folder / PAGE}, and {FIGURES} beside it.")
    return LEAK_FOUND if leaks else 0


def _print_drift(drift: Drift) -> None:
    print(f"Adversarial AUC {drift.auc:.3f} (0.5 is no drift, 0.9 is severe).")
    if all(finding.fix != drift.advice for finding in drift.findings):
        print(drift.advice)
    drivers = [[each.column, each.share, each.auc_alone] for each in drift.drivers[:5]]
    print_table(["driver", "share of gain", "AUC alone"], drivers)
    if drift.new_buckets:
        sides = {"training": drift.training_buckets, "input": drift.new_buckets}
        header = ["weight bucket", *(str(at + 1) for at in range(len(drift.new_buckets)))]
        print_table(header, [[name, *(f"{share:.1%}" for share in each)] for name, each in sides.items()])
    print()


def _wrapped(text: str) -> str:
    """Names and overrides stay whole, so that they can be copied."""
    return textwrap.fill(text, 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
