"""What `tune` and `seed-search` share: each has train's config, and some keys of its own."""

from collections.abc import Collection, Mapping
from typing import Any

from outfold.errors import UserError
from outfold.recipe.objects import call
from outfold.studies.budget import Budget


def budget_of(config: Mapping[str, Any], usual_trials: int) -> Budget:
    trials, seconds = config["trials"], config["seconds"]
    if trials is None and seconds is None:
        trials = usual_trials
    return call(Budget, {"trials": trials, "seconds": seconds}, "")


def for_train(config: Mapping[str, Any], own_keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in own_keys}


def whole_number(config: Mapping[str, Any], key: str, least: int) -> int:
    value = config[key]
    if not isinstance(value, int | float) or not least <= value <= 2**32 or value != int(value):
        raise UserError(f"{key} is '{value}', and must be a whole number from {least} to 2**32.")
    return int(value)
