"""The runs that several modes, sets, models and recipes stand for."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import get_args

from gtfsbench.errors import InputError
from gtfsbench.runs.plan import MODES_OF
from gtfsbench.runs.records import Settings
from gtfsbench.sets.catalogue import DEFAULT_SETS
from gtfsbench.sets.question import ModeName


def combinations(
    modes: Sequence[str],
    sets: Sequence[str],
    models: Sequence[str],
    recipes: Sequence[str],
    shared: Mapping[str, object],
) -> list[Settings]:
    """A setting goes to the modes that read it. If none of them does, it stays, and planning refuses it."""
    for mode in modes:
        if mode not in get_args(ModeName):
            raise InputError(f"There is no mode '{mode}'. Choose from: {', '.join(get_args(ModeName))}.")
    every = []
    for model, mode, name, recipe in product(models, modes, sets or [""], recipes or [""]):
        chosen = {
            setting: value
            for setting, value in {**shared, "recipe": recipe or None}.items()
            if mode in MODES_OF.get(setting, modes) or set(modes).isdisjoint(MODES_OF[setting])
        }
        if recipe == "paper" and "assisted" in recipes:
            chosen.pop("without", None)
        settings = Settings.model_validate({**chosen, "mode": mode, "model": model, "set": name})
        every.append(settings.model_copy(update={"set": name or DEFAULT_SETS[settings.mode]}))
    return list({settings.model_dump_json(): settings for settings in every}.values())
