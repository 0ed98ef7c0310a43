"""Plants each kind of leak in each table, and counts how many `outfold audit` finds.

    python scripts/audit_study.py FOLDER [FOLDER ...] [--seed N]

Each folder holds train.parquet and roles.json. A leak is found if the check meant for it reports it
and, where it lies in a column, names that column.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.config.overrides import as_override
from outfold.data.table import Column, Features, Table
from outfold.features.pipeline import Pipeline, Step
from outfold.studies.audit.audit import audit_experiment
from outfold.studies.audit.checks import Audit

PLANTED = "planted"


@dataclass(frozen=True)
class Case:
    frame: pd.DataFrame
    roles: dict[str, str]
    steps: tuple[Step, ...] = ()
    new: pd.DataFrame | None = None

    @property
    def y(self) -> np.ndarray:
        """The target as a number: itself, or whether the row is of the rarest class."""
        target = self.frame[self.roles["target"]]
        numbers = target.nunique() > 20
        return (target if numbers else target == target.value_counts().idxmin()).to_numpy(float)

    @property
    def high(self) -> np.ndarray:
        return self.y > np.median(self.y)

    @property
    def numbers(self) -> list[str]:
        inputs = self.frame.drop(columns=list(self.roles.values())).select_dtypes("number")
        return [name for name in inputs if inputs[name].nunique() > 20]

    def plus(self, values: np.ndarray) -> "Case":
        return replace(self, frame=self.frame.assign(**{PLANTED: values}))

    def unstructured(self) -> "Case":
        target = self.roles["target"]
        return Case(self.frame.drop(columns=list({*self.roles.values()} - {target})), {"target": target})

    def jittered(self, rows: pd.DataFrame, size: float, rng: np.random.Generator) -> pd.DataFrame:
        spread = self.frame[self.numbers].quantile([0.16, 0.84]).diff().iloc[1].to_numpy() / 2
        return rows.assign(**rows[self.numbers] + rng.normal(0, size * spread, (len(rows), len(spread))))

    def audit(self) -> Audit:
        words = [as_override(f"dataset.{role}", name) for role, name in self.roles.items()]
        config = compose("audit", ["dataset=file", "model=lightgbm", *words]).config
        experiment = build_experiment(config, load_dataset(config, self.frame))
        pipeline = Pipeline((*experiment.dataset.pipeline.steps, *self.steps))
        experiment = replace(experiment, dataset=replace(experiment.dataset, pipeline=pipeline))
        return audit_experiment(experiment, self.new, (), lambda note: None)


@dataclass
class Adds(Step):
    make: Callable[[Table], np.ndarray]

    def transform(self, table: Table) -> Features:
        features, room = table.features.widened((Column(PLANTED, PLANTED),))
        room[:, 0] = self.make(table)
        return features


def noisy_copy(case: Case, rng: np.random.Generator) -> Case:
    return case.plus(case.y + rng.normal(0, 0.2 * case.y.std(), len(case.y)))


def status_word(case: Case, rng: np.random.Generator) -> Case:
    """Text that follows the label, wrong in 3% of rows."""
    level = pd.qcut(case.y, 10, labels=False) if len(np.unique(case.y)) > 20 else case.y.astype(int)
    wrong = rng.random(len(level)) < (0.03 if level.max() == 1 else 0)
    return case.plus(np.char.add("status ", (level ^ wrong).astype(str)).astype(object))


def blanks(case: Case, rng: np.random.Generator) -> Case:
    """Noise, blank for half of one outcome."""
    return case.plus(np.where(case.high & (rng.random(len(case.y)) < 0.5), np.nan, rng.random(len(case.y))))


def copies(case: Case, rng: np.random.Generator, jitter: float = 0.0) -> Case:
    """One row in 20 takes another's features and target, and keeps its own group and time."""
    kept = [name for role, name in case.roles.items() if role != "target"]
    source, over = rng.permutation(len(case.y))[: len(case.y) // 20 * 2].reshape(2, -1)
    rows = case.frame.iloc[source].assign(**{name: case.frame[name].to_numpy()[over] for name in kept})
    rows = (case.jittered(rows, jitter, rng) if jitter else rows).set_axis(over)
    return replace(case, frame=pd.concat([case.frame.drop(index=over), rows]).sort_index())


def near_copies(case: Case, rng: np.random.Generator) -> Case:
    return copies(case, rng, jitter=0.01)


def group(case: Case, rng: np.random.Generator) -> Case:
    """Each of an eighth of the rows is measured about eight times, with noise, and has an id."""
    case, rows = case.unstructured(), len(case.y)
    ids = rng.integers(rows // 8, size=rows)
    repeated = case.frame.iloc[rng.permutation(rows)[ids]].reset_index(drop=True)
    return replace(case, frame=case.jittered(repeated, 0.3, rng)).plus(ids)


def clock(case: Case, rng: np.random.Generator) -> Case:
    """Targets overlap for 30 ticks, two features move slowly, and the file is shuffled."""
    case, rows = case.unstructured(), len(case.y)
    tick, target = rng.permutation(rows), case.roles["target"]
    source = np.where(rng.random(rows) < 0.8, rng.permutation(rows)[tick // 30], np.arange(rows))
    slow = {f"slow {at}": rng.normal(size=rows).cumsum()[tick] for at in (1, 2)}
    frame = case.frame.assign(**slow, **{target: case.frame[target].to_numpy()[source]})
    return replace(case, frame=frame).plus(tick)


def slice_id(case: Case, rng: np.random.Generator) -> Case:
    if not (name := case.roles.get("time") or case.roles.get("group")):
        name, codes = "moment", rng.integers(len(case.y) // 40, size=len(case.y))
        case = Case(case.frame.assign(moment=codes), case.roles | {"slice": name})
    return case.plus(1000 + 7 * pd.factorize(case.frame[name], sort=True)[0])


def _first_number(case: Case, table: Table) -> np.ndarray:
    return table.features.values[:, table.features.names.index(case.numbers[0])]


def step_reads_next_row(case: Case, rng: np.random.Generator) -> Case:
    return replace(case, steps=(Adds(lambda table: np.roll(_first_number(case, table), -1)),))


def step_centres_on_all_rows(case: Case, rng: np.random.Generator) -> Case:
    def centred(table: Table) -> np.ndarray:
        return _first_number(case, table) - np.nanmean(_first_number(case, table))

    return replace(case, steps=(Adds(centred),))


def step_fetches_labels(case: Case, rng: np.random.Generator) -> Case:
    leaked = noisy_copy(case, rng).frame[PLANTED].to_numpy()
    return replace(case, steps=(Adds(lambda table: leaked[table.frame.index]),))


def drift(case: Case, rng: np.random.Generator) -> Case:
    """The new rows are a third of the table, with one feature moved by a standard deviation."""
    new = rng.random(len(case.y)) < 1 / 3
    frame = case.plus(rng.normal(size=len(new)) + new).frame
    return replace(case, frame=frame[~new], new=frame[new])


def honest(case: Case, rng: np.random.Generator) -> Case:
    """No leak: a feature that is as strong as a sound one often is, with an AUC of about 0.92."""
    spread = 0.5 if len(np.unique(case.y)) == 2 else 0.5 * case.y.std()
    return case.plus(case.y + rng.normal(0, spread, len(case.y)))


LEAKS = {
    noisy_copy: "values",
    status_word: "values",
    blanks: "blanks",
    copies: "duplicates",
    near_copies: "twins",
    group: "group",
    clock: "time",
    slice_id: "identifier",
    step_reads_next_row: "step",
    step_centres_on_all_rows: "step",
    step_fetches_labels: "step",
    drift: "drift",
}


def verdict(audit: Audit, check: str) -> str:
    found = [
        each for each in audit.findings if each.check == check and (each.rows or PLANTED in each.columns)
    ]
    return found[0].level if found else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    planted, failed = {}, {"clean": 0, "honest": 0}
    for folder in arguments.folders:
        rng = np.random.default_rng(arguments.seed)
        roles = json.loads((folder / "roles.json").read_text("utf-8"))
        frame = pd.read_parquet(folder / "train.parquet").drop(columns=roles.pop("ignore", []))
        case, start = Case(frame.reset_index(drop=True), roles), time.process_time()
        clean = case.audit()
        said = ", ".join(f"{each.level}: {each.check} {list(each.columns)}" for each in clean.findings)
        print(
            f"{folder.name}: {len(frame):,} rows, {time.process_time() - start:.1f} CPU s; {said or 'clean'}"
        )
        failed["clean"] += bool(clean.leaks)
        failed["honest"] += bool(honest(case, rng).audit().leaks)
        planted[folder.name] = {
            plant.__name__: verdict(plant(case, rng).audit(), check) for plant, check in LEAKS.items()
        }
    table, tables = pd.DataFrame(planted), len(planted)
    found, as_leaks = int((table != "missed").sum().sum()), int((table == "leak").sum().sum())
    print(f"\n{table.to_string()}\n")
    print(
        f"Found {found} of {table.size} ({found / table.size:.0%}), and {as_leaks} of those fail the audit."
    )
    print(f"Clean tables failed: {failed['clean']} of {tables}.")
    print(f"With a strong honest feature added: {failed['honest']} of {tables}.")


if __name__ == "__main__":
    main()
