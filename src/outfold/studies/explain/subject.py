"""What is explained: one output of one model, or of the blend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Predictions
from outfold.data.table import Features, Table
from outfold.engine.ensemble import Ensemble, Member, average
from outfold.errors import UserError, nearest
from outfold.runs.run import Run
from outfold.studies.explain.credit import Sources, sources_of
from outfold.studies.explain.trees import Parts, has_tree_values, tree_values
from outfold.tasks.task import Task

BLEND = "blend"


@dataclass(frozen=True)
class Subject:
    """Its features are those of all its members, side by side. Tables come one for each ensemble."""

    name: str
    output: int
    output_name: str  # empty where there is only one
    task: Task
    post_processing: PostProcessing
    ensembles: tuple[Ensemble, ...]

    @classmethod
    def of(cls, run: Run, ensembles: tuple[Ensemble, ...], model: str, output: object) -> Self:
        task, validation = run.validation.task, run.validation
        blended_models = list(validation.by_model)
        if model == "auto":
            model = blended_models[0] if len(blended_models) == 1 else BLEND
        if model not in (known := [BLEND, *blended_models]):
            raise UserError(f"{run.folder} has no model '{model}'. {nearest(model, known)}")
        columns = task.score_columns("", run.validation.oof.predictions.scores[blended_models[0]][:1])
        outputs = [name.removeprefix("_") for name in columns]
        if output is not None and str(output) not in outputs:
            fix = (
                nearest(str(output), outputs)
                if len(outputs) > 1
                else "It has only one, so leave that key out."
            )
            raise UserError(f"outcome={output} is not an output of this run. {fix}")
        at = 0 if output is None else outputs.index(str(output))
        wanted = blended_models if model == BLEND else [model]
        kept = tuple(replace(each, members=_with_only(each.members, wanted)) for each in ensembles)
        return cls(model, at, outputs[at], task, validation.post_processing, kept)

    def of_fold(self, fold: int) -> Self:
        only = tuple(replace(each, members=each.members[fold : fold + 1]) for each in self.ensembles)
        return replace(self, ensembles=only)

    @property
    def members(self) -> list[Member]:
        return [member for each in self.ensembles for member in each.members]

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.ensembles for name in each.schema.inputs))

    @property
    def is_boosted(self) -> bool:
        return self.name != BLEND and has_tree_values(self.members[0].models[self.name][0])

    def features(self, tables: Sequence[Table], rows: np.ndarray) -> list[Features]:
        """One entry for each member."""
        by_ensemble = zip(self.ensembles, tables, strict=True)
        return [each for ensemble, table in by_ensemble for each in ensemble.features(table, rows)]

    def sources(self, features: Sequence[Features]) -> list[Sources]:
        inputs = self.inputs
        by_member = zip(features, self.members, strict=True)
        return [
            each for own, member in by_member for each in sources_of(own.columns, member.pipeline, inputs)
        ]

    def score(self, features: Sequence[Features], table: Table, rows: np.ndarray) -> np.ndarray:
        """A probability, or a number in the target's units. The blend's is calibrated."""
        remaining, scores = iter(features), dict[str, np.ndarray]()
        for ensemble in (each for each in self.ensembles if each.members):
            outputs = ensemble.pooled([member.outputs(next(remaining)) for member in ensemble.members])
            scores |= {name: self.task.restore(each, table, rows) for name, each in outputs.items()}
        if self.name != BLEND:
            return scores[self.name][:, self.output]
        return self.post_processing.calibrator.apply(
            self.post_processing.blender.apply(Predictions(scores, {}))
        )[:, self.output]

    def tree_values(self, features: Sequence[Features]) -> Parts:
        """Of the mean margin over members and seeds."""
        by_member = []
        for own, member in zip(features, self.members, strict=True):
            by_seed = [tree_values(model, own, self.output) for model in member.models[self.name]]
            by_member.append([average(list(each)) / len(features) for each in zip(*by_seed, strict=True)])
        values, base, output = zip(*by_member, strict=True)
        return np.hstack(values), np.sum(base, axis=0), np.sum(output, axis=0)


def _with_only(members: Sequence[Member], models: Sequence[str]) -> tuple[Member, ...]:
    """The members that have any of these models, without their others."""
    kept = ({name: seeds for name, seeds in each.models.items() if name in models} for each in members)
    return tuple(replace(each, models=own) for each, own in zip(members, kept, strict=True) if own)
