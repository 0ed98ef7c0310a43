"""What serving a run's model takes: its columns, its libraries and the user's code."""

import json
import re
import shutil
import site
import sys
from dataclasses import dataclass
from pathlib import Path

from outfold.runs.run import Run

_TYPES = {"f": "double", "i": "long", "b": "boolean"}


@dataclass(frozen=True)
class ModelSpec:
    """A saved model, as MLflow is told of it.

    Attributes
    ----------
    inputs : for each column, whether it is required
    outputs : MLflow's type for each column
    parts : the tags of the built-in parts that the model holds
    modules : the top-level modules of the other classes that it holds
    """

    inputs: dict[str, bool]
    outputs: dict[str, str]
    parts: list[str]
    modules: list[str]


def copy_model(run: Run, saved: Path, to: Path) -> ModelSpec:
    """Copies the `saved` model to `to`/model, and the user's modules that it names to `to`/code."""
    shutil.copytree(saved, to / "model")
    state = (saved / "state.json").read_text("utf-8")
    modules = sorted({name.partition(".")[0] for name in json.loads(state)["foreign"]})
    (to / "code").mkdir()
    for name in modules:
        _copy_if_users(name, to / "code")
    predictor, validation = run.predictor, run.validation
    required = {name: True for each in predictor.ensembles for name in each.schema.inputs}
    example = predictor.task.output(validation.score[:1], validation.prediction[:1]) | validation.bounds
    return ModelSpec(
        required | {name: name in required for name in predictor.schema.roles.columns},
        {name: _TYPES.get(each.dtype.kind, "string") for name, each in example.items()},
        sorted(set(re.findall(r'"part": "([\w.]+)"', state))),
        modules,
    )


def _copy_if_users(name: str, to: Path) -> None:
    if name in ("__main__", "outfold", *sys.stdlib_module_names) or (module := sys.modules.get(name)) is None:
        return
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
    if (place := next(iter(places))).startswith((*site.getsitepackages(), site.getusersitepackages())):
        return
    source = Path(place)
    for file in source.rglob("*.py") if hasattr(module, "__path__") else filter(Path.is_file, [source]):
        (copy := to / file.relative_to(source.parent)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
