"""The checks that cost next to nothing at any size, which every training run makes."""

from outfold.studies.audit.findings import Finding, one_for_each_column
from outfold.studies.audit.giveaway import by_blanks, by_later_values, by_values, skill_alone
from outfold.studies.audit.identifiers import label_keys, role_copies
from outfold.studies.audit.sample import Sample, balanced, rows_for
from outfold.studies.audit.steps import check_users_steps
from outfold.tasks.dataset import Dataset

_CELLS, _ROWS = 400_000, 4_000
_MOST_SENTENCES = 5


def quick_findings(dataset: Dataset) -> list[str]:
    """Signs of a leak, as sentences. Raises a UserError if a feature step of the user's looks ahead."""
    findings = [*check_users_steps(dataset), *_of_columns(dataset)]
    kept = one_for_each_column(findings)[:_MOST_SENTENCES]
    return [f"{finding.sentence} `outfold audit` looks closer." for finding in kept]


def _of_columns(dataset: Dataset) -> list[Finding]:
    width, group = len(dataset.table.features.columns), dataset.constraints.group
    if not width:
        return []
    sample = Sample.of(dataset, balanced(dataset.targets, dataset.rows, rows_for(width, _CELLS, _ROWS)))
    return [
        *role_copies(dataset.table, sample),
        *(label_keys(sample) if group is None and dataset.constraints.time is None else []),
        *by_blanks(sample),
        *by_later_values(sample, dataset.targets.truth),
        *by_values(sample, skill_alone(sample, None if group is None else group[sample.rows])),
    ]
