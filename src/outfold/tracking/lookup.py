"""From an MLflow run's id to its run folder."""

import re
from pathlib import Path

from outfold.errors import UserError
from outfold.tracking import process
from outfold.tracking.addresses import without_password
from outfold.tracking.delivery import PARENT_TAG, deliver
from outfold.tracking.record import FOLDER_TAG
from outfold.tracking.store import Store


def looks_like_run_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None


def folder_of(run_id: str, store: Store | None) -> Path:
    if store is None or (store.database is not None and not store.database.exists()):
        raise UserError(f"There is no MLflow store to look {run_id} up in. Set tracking.uri to the run's.")
    reason = "has no such run"
    try:
        tags = process.call(_tags_of, run_id, store)
    except process.TrackingError:
        tags, reason = None, "does not answer"
    if tags is None:
        raise UserError(
            f"Cannot find the run {run_id}: {without_password(store.uri)} {reason}. "
            "Check the id and tracking.uri."
        )
    if FOLDER_TAG not in tags and PARENT_TAG in tags:
        raise UserError(f"The MLflow run {run_id} is a single fit. Give its parent's id, {tags[PARENT_TAG]}.")
    if FOLDER_TAG not in tags:
        raise UserError(f"The MLflow run {run_id} did not finish, or is not outfold's. Give a finished run.")
    if not (folder := Path(tags[FOLDER_TAG])).is_dir():
        raise UserError(
            f"The MLflow run {run_id} was written to {folder}, which is not here. Give its folder."
        )
    return folder


def _tags_of(run_id: str, store: Store) -> dict[str, str] | None:
    from mlflow.exceptions import MlflowException

    with store.connected() as client:
        deliver(store)
        try:
            return client.get_run(run_id).data.tags
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise
