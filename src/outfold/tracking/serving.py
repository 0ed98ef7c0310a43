"""The saved model as an MLflow pyfunc model."""

from pathlib import Path
from typing import IO, Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.pyfunc import scoring_server
from mlflow.types import ParamSchema, ParamSpec
from mlflow.types.schema import AnyType, ColSpec, Schema

from outfold.runs.predictor import Predictor
from outfold.runs.storage import TRUST_ALL
from outfold.tracking.model_spec import ModelSpec
from outfold.tracking.requirements import requirements, wheel_name, write_wheel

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


def save_pyfunc(files: Path, spec: ModelSpec, path: Path) -> None:
    """`files` and `spec` are from `copy_model`."""
    wheel = f"wheels/{wheel_name()}"  # MLflow installs from inside the model's folder
    mlflow.pyfunc.save_model(
        str(path),
        loader_module=__name__,
        data_path=str(files / "model"),
        code_paths=[str(each) for each in (files / "code").iterdir()],
        mlflow_model=Model(signature=_signature(spec)),
        pip_requirements=[*requirements(spec), wheel],  # inferring them takes seconds
    )
    write_wheel(path / wheel)


def _signature(spec: ModelSpec) -> ModelSignature:
    """Inputs may be of any type, because outfold reads each column as training did."""
    return ModelSignature(
        Schema([ColSpec(AnyType(), name, required) for name, required in spec.inputs.items()]),
        Schema([ColSpec(kind, name) for name, kind in spec.outputs.items()]),
        ParamSchema([ParamSpec("in_sample", "boolean", False)]),
    )
