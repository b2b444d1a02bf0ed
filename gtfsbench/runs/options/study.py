"""Read a study file: the options of `gtfsbench run` in TOML, with a table for each model."""

import os
from pathlib import Path
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.locations import bundled
from gtfsbench.modes.prompts import read_toml
from gtfsbench.modes.recipe_files import is_recipe_file
from gtfsbench.runs.options.settings import OPTIONS, flag
from gtfsbench.runs.options.sweep import FOR_ENDPOINTS, Given, as_list, by_model, check_names, uses_endpoint
from gtfsbench.runs.options.values import read_params
from gtfsbench.sets.catalogue import split_name

_FOR_THE_WHOLE_STUDY = ("max_cost", "currency", "out")


def read_study(path: Path, overrides: Given) -> list[Given]:
    """Return the options of each model of the study. `overrides`, from the command line, win over the file.

    `path` is a file, or the name of a bundled study such as `paper`.
    """
    overrides = {name: value for name, value in overrides.items() if value not in (None, [], ())}
    if not path.is_file() and (built_in := bundled("questions", "studies", f"{path}.toml")).is_file():
        path = built_in
    table, wanted = read_toml(path), as_list(overrides.pop("model", None))
    try:
        shared = _options(table, path.parent)
        entries = as_list(shared.pop("model", None)) or wanted or as_list(os.environ.get("GTFSBENCH_MODEL") or None)
        models = [_model(entry, shared, path.parent) for entry in entries]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not models:
        raise InputError(f"The study {path.stem} names no model. Give --model, or add a [[models]] table to the file.")
    if wanted:
        known = [name for own in models for name in (own["model"], own.get("name"))]
        if unknown := [name for name in wanted if name not in known]:
            raise InputError(f"With --config, --model chooses among the study's models, and it has no {unknown[0]}.")
        models = [own for own in models if own["model"] in wanted or own.get("name") in wanted]
    paired = by_model(overrides | {"model": [own["model"] for own in models]})
    return [_merged({"out": Path("runs", path.stem)}, own, given) for own, given in zip(models, paired, strict=True)]


def _options(table: dict[str, Any], folder: Path) -> Given:
    """Check a table of options. Keys become the options' names, and paths start from the study's folder."""
    given: Given = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        name = next((each for each in (name, name.removesuffix("s"), f"{name}s") if each in OPTIONS), name)
        if name in given:
            raise InputError(f"It gives {name} twice. Keep one.")
        check_names({name: value})
        if value == []:
            raise InputError(f"The list of {key} is empty.")
        if OPTIONS[name].several == "pair" and isinstance(value, list):
            raise InputError(f"{key} takes one value. Give each model its own in its [[models]] table.")
        many = isinstance(value, list)
        given[name] = [_located(name, each, folder) for each in value] if many else _located(name, value, folder)
    return given


def _model(entry: object, shared: Given, folder: Path) -> Given:
    own = _options(entry, folder) if isinstance(entry, dict) else {"model": entry}
    if "model" not in own and "name" in own:
        own["model"] = _located("model", own.pop("name"), folder)
    if not isinstance(own.get("model"), str):
        raise InputError('Each [[models]] table needs one line like model = "local".')
    for name in own.keys() & _FOR_THE_WHOLE_STUDY:
        raise InputError(f"{flag(name)} is for the whole study. Put it above the first [[models]].")
    merged = _merged(shared, own)
    for name in () if uses_endpoint(merged) else own.keys() & FOR_ENDPOINTS:
        raise InputError(f"{name} has no effect on {own['model']}, which needs no endpoint.")
    return merged


def _merged(*layers: Given) -> Given:
    """Merge options. Later layers win, except that their `params` are added to the earlier ones."""
    params = {key: value for layer in layers for key, value in read_params(layer.get("params", {})).items()}
    return {name: value for layer in layers for name, value in layer.items() if value is not None} | {"params": params}


def _located(name: str, value: Any, folder: Path) -> Any:
    """Make a relative path in the value start from the study's folder."""
    if not isinstance(value, str):
        return value
    kind, colon, rest = value.partition(":")
    if (
        name in ("model", "teacher")
        and kind in ("embedded", "local", "hf", "replay")
        and rest
        and (folder / rest).exists()
    ):
        return f"{kind}{colon}{folder / rest}"
    is_path = (
        name in ("out", "prices")
        or (name == "feed" and "://" not in value)
        or (name == "set" and not split_name(value)[0])
        or (name == "recipe" and is_recipe_file(value))
    )
    return str(folder / Path(value).expanduser()) if is_path else value
