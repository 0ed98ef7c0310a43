"""MLflow's server with one more page. `mlflow server --app-name outfold` finds it by its entry point."""

from pathlib import Path
from typing import TYPE_CHECKING

from outfold.tracking.views import PAGE

if TYPE_CHECKING:
    from fastapi import FastAPI


def create_app() -> "FastAPI":
    from mlflow.server import app
    from mlflow.server.fastapi_app import create_fastapi_app

    page = Path(__file__).with_name("view.html").read_text("utf-8")
    app.add_url_rule(PAGE, "outfold_view", lambda: page)
    return create_fastapi_app(app)
