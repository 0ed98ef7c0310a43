"""The saved model as an MLflow pyfunc model."""

from importlib import metadata
from pathlib import Path
from typing import IO, Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.pyfunc import scoring_server
from mlflow.types.schema import AnyType, ColSpec, Schema
from mlflow.utils.requirements_utils import warn_dependency_requirement_mismatches

from outfold.runs.predictor import Predictor
from outfold.runs.run import Run
from outfold.runs.storage import TRUST_ALL

_parse_csv_by_guessing = scoring_server.parse_csv_input


class _Served:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self._predictor.predict(model_input, in_sample=(params or {}).get("in_sample", False))


def _load_pyfunc(path: str) -> _Served:
    """MLflow calls this by name. Whoever loads a pyfunc model has chosen to run the code that it names."""
    scoring_server.parse_csv_input = _parse_csv
    return _Served(Predictor.load(path, TRUST_ALL))


def _parse_csv(csv_input: IO[str], schema: Any = None) -> pd.DataFrame:
    """A CSV request as text, where the signature leaves every type to the model.

    MLflow's server has no hook for this, and its own parser changes cells before the model sees them: 01234
    becomes 1234. A signature of strings would still lose the category None, and refuse ids that are numbers.
    """
    if schema is None or not all(isinstance(each, AnyType) for each in schema.input_types()):
        return _parse_csv_by_guessing(csv_input, schema)
    return pd.read_csv(csv_input, dtype=object, keep_default_na=False, na_values=[""])


def warm_up() -> None:
    """The first save has MLflow list every installed package, which it then remembers."""
    warn_dependency_requirement_mismatches(_requirements())


def _requirements() -> list[str]:
    return [f"outfold=={metadata.version('outfold')}"]


def save_pyfunc(run: Run, path: Path) -> None:
    mlflow.pyfunc.save_model(
        str(path),
        loader_module=__name__,
        data_path=str(run.folder / "model"),
        mlflow_model=Model(signature=_signature(run)),
        pip_requirements=_requirements(),  # inferring them takes seconds
    )


def _signature(run: Run) -> ModelSignature:
    """Inputs may be of any type, because outfold reads each column as training did."""
    from mlflow.types import ParamSchema, ParamSpec

    predictor, validation = run.predictor, run.validation
    required = dict.fromkeys(name for each in predictor.ensembles for name in each.schema.inputs)
    inputs = [
        ColSpec(AnyType(), name, name in required) for name in [*required, *predictor.schema.roles.columns]
    ]
    example = predictor.task.output(validation.score[:1], validation.prediction[:1]) | validation.bounds
    types = {"f": "double", "i": "long", "b": "boolean"}
    outputs = [ColSpec(types.get(each.dtype.kind, "string"), name) for name, each in example.items()]
    return ModelSignature(
        Schema([*inputs]), Schema([*outputs]), ParamSchema([ParamSpec("in_sample", "boolean", False)])
    )
