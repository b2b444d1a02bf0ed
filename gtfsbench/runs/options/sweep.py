"""Expand the options that a user gave into single runs."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from gtfsbench.errors import InputError
from gtfsbench.models.exchange import is_in_process
from gtfsbench.models.remote.request_body import CAP_NAMES
from gtfsbench.models.replay import replayed_folder
from gtfsbench.modes.ps.catalogue import RECIPES
from gtfsbench.modes.recipe_files import BASES, is_recipe_file, mode_of_file
from gtfsbench.runs.folder import Run
from gtfsbench.runs.options.settings import OPTIONS, Controls, Settings, flag
from gtfsbench.sets.catalogue import CATALOGUE, DEFAULT_SETS, needs_feed, split_name
from gtfsbench.terminal import notice

Given = dict[str, Any]  # by option: a value, or a list of values
R = TypeVar("R", Settings, Controls)

MOST_RUNS = 10_000
FOR_ENDPOINTS = ("base_url", "key_variable", "params", "reasoning_effort")
_OUR_FIELDS = ("model", "messages", "prompt", "stream")


def as_list(value: Any) -> list[Any]:
    """Return the values of an option that may have several."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def check_names(given: Mapping[str, object]) -> None:
    """Refuse an unknown option, and suggest the closest one."""
    for name in given.keys() - OPTIONS.keys():
        from rapidfuzz import fuzz, process

        close = (
            ["key_variable"]
            if "key" in name
            else process.extractOne(name, list(OPTIONS), scorer=fuzz.ratio, score_cutoff=60)
        )
        advice = f"Did you mean {close[0]}?" if close else "`gtfsbench run --help` lists them."
        raise InputError(f"There is no option '{name}'. {advice}")


def by_model(given: Given) -> list[Given]:
    """Return the options of each model. A paired option has one value for all models, or one for each.

    If the user named no model, its name is empty here, since the default depends on the mode.
    """
    check_names(given)
    given = {name: value for name, value in given.items() if value not in (None, [], ())}
    models = [str(model) for model in as_list(given.get("model"))]
    if "" in models:
        raise InputError("--model is empty. Name a model, or drop the option.")
    models = models or [os.environ.get("GTFSBENCH_MODEL", "")]
    each = [given | {"model": model} for model in models]
    remote = [own for own in each if uses_endpoint(own)]
    for name in given:
        if OPTIONS[name].several == "pair" and len(values := as_list(given[name])) > 1:
            takers = each if len(values) == len(each) and name not in FOR_ENDPOINTS else remote
            if len(values) != len(takers):
                raise InputError(
                    f"{flag(name)} is given {len(values)} times for {len(takers)} models at an endpoint. "
                    "Give it once for all the models, or once for each in their order."
                )
            for own in each:
                own[name] = None
            for own, value in zip(takers, values, strict=True):
                own[name] = value
    for own in each if remote else ():
        if not uses_endpoint(own) and None in (own.get("price_in"), own.get("price_out")):
            own |= dict.fromkeys(("price_in", "price_out", "price_cached"))  # the prices are the other models'
    return each


def uses_endpoint(given: Given) -> bool:
    """Whether this model or its teacher is at an endpoint."""
    return not all(is_in_process(str(name)) for name in (given["model"], given.get("teacher")) if name)


def swept_runs(models: Sequence[Given], *, has_own_model: bool = False) -> list[tuple[Settings, Controls]]:
    """Return the options of a run for each model and each combination of its swept options."""
    if has_own_model or not any(map(uses_endpoint, models)):
        for own, name in product(models, FOR_ENDPOINTS):
            if own.get(name) and not (has_own_model and name == "base_url"):  # a teacher may use it
                model = own["model"] or "the default model"
                raise InputError(f"{flag(name)} has no effect on {model}. Name the endpoint's model with --model.")
    runs: dict[str, tuple[Settings, Controls]] = {}
    for own in models:
        if not uses_endpoint(own):
            own = {name: value for name, value in own.items() if name not in FOR_ENDPOINTS}
        if folder := replayed_folder(own["model"]):
            own = Run(folder).info.settings.model_dump(include={"mode", "set"}) | own
        for chosen in _combinations(own):
            settings, controls = _with_params_checked(_validated(Settings, chosen)), _validated(Controls, chosen)
            if runs.setdefault(settings.model_dump_json(), (settings, controls))[1] != controls:
                raise InputError(f"{settings.model} is given twice with the same settings. Keep one.")
    if "ps" not in {settings.mode for settings, _ in runs.values()} and any("timeout" in own for own in models):
        notice("--timeout limits a program, and this mode runs none. For a model's reply, use --request-timeout.")
    return list(runs.values())


def _combinations(given: Given) -> Iterator[Given]:
    """Yield each combination. An option goes only to the runs that use it. If none does, planning refuses it."""
    lists = {name: as_list(value) for name, value in given.items() if OPTIONS[name].several in ("sweep", "pair")}
    lists = {name: lists[name] for name in OPTIONS if lists.get(name)}
    modes = lists.get("mode", [])
    if not modes:
        raise InputError("Give --mode ps, zs or mcq, or a study file with --config.")
    if unknown := [mode for mode in modes if str(mode) not in DEFAULT_SETS]:
        raise InputError(f"There is no mode '{unknown[0]}'. Choose from: ps, zs, mcq.")
    if math.prod(map(len, lists.values())) > MOST_RUNS:
        raise InputError(f"These options make over {MOST_RUNS:,} runs. Give fewer values.")
    takes_feed = [name for name in map(str, lists.get("set", ())) if needs_feed(name) or not split_name(name)[0]]
    for values in product(*lists.values()):
        chosen = given | dict(zip(lists, values, strict=True))
        mode = chosen["mode"]
        if _is_for_other_modes(chosen.get("set"), mode, modes, _set_suits) and any(
            _set_suits(str(name), mode) for name in lists["set"]
        ):
            continue
        if _is_for_other_modes(chosen.get("recipe"), mode, modes, _recipe_suits):
            if any(_recipe_suits(str(name), mode) for name in lists["recipe"]):
                continue
            del chosen["recipe"]  # none of the recipes is for this mode, so it runs with its default
        chosen = {
            name: str(value) if isinstance(value, Path) and name in Settings.model_fields else value
            for name, value in chosen.items()
            if value is not None and (mode in OPTIONS[name].modes or set(modes).isdisjoint(OPTIONS[name].modes))
        }
        chosen["set"] = chosen.get("set") or DEFAULT_SETS[mode]
        if "assisted" in lists.get("recipe", ()) and chosen.get("recipe") != "assisted":
            chosen.pop("without", None)
        if takes_feed and chosen["set"] not in takes_feed:  # an official set brings its own feed, or has none
            chosen.pop("feed", None)
        yield chosen | {"model": chosen["model"] or _default_model(chosen)}


def _default_model(chosen: Given) -> str:
    """Return `embedded` for programs, unless the options ask for something that only a general model can do."""
    family = split_name(str(chosen["set"]))[0]
    needs_general_model = (
        chosen["mode"] != "ps"
        or chosen.get("recipe", "guided") != "guided"
        or chosen.get("language") == "python"
        or chosen.get("tables") == "raw"
        or any(map(chosen.get, ("shots", "without")))
        or (family is not None and "mcq" in CATALOGUE[family].modes)  # such a set has no feed
    )
    return "local" if needs_general_model else "embedded"


def _is_for_other_modes(value: object, mode: str, modes: Sequence[str], suits: Callable[[str, str], bool]) -> bool:
    if value is None or len(modes) == 1:
        return False
    return not suits(str(value), mode) and any(suits(str(value), other) for other in modes)


def _set_suits(name: str, mode: str) -> bool:
    family = split_name(name)[0]
    return family is None or mode in CATALOGUE[family].modes or (mode == "zs" and needs_feed(name))


def _recipe_suits(name: str, mode: str) -> bool:
    if is_recipe_file(name):
        return mode_of_file(Path(name)) == mode
    return name in (RECIPES if mode == "ps" else BASES[mode])


def _validated(record: type[R], chosen: Given) -> R:
    try:
        made = record.model_validate({name: chosen[name] for name in record.model_fields if name in chosen})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        takes_one = isinstance(chosen[name], list) and not OPTIONS[name].several
        raise InputError(f"{flag(name)}: {'It takes one value' if takes_one else first['msg']}.") from None
    for name, value in made:
        if isinstance(chosen.get(name), bool) and not isinstance(value, bool):
            raise InputError(f"{flag(name)} takes a number.")
        least, most = OPTIONS[name].least, OPTIONS[name].most
        if value is not None and least is not None and not least <= value <= (most or math.inf):
            wanted = f"from {least:g} to {most:g}" if most else f"{least:g} or more"
            raise InputError(f"{flag(name)} is {value}. Give {wanted}.")
    return made


def _with_params_checked(settings: Settings) -> Settings:
    """Refuse each --param that would break a request, and turn one such as `temperature` into its option."""
    update: Given = {}
    for key, value in settings.params.items():
        if key in _OUR_FIELDS:
            raise InputError(f"gtfsbench writes the field `{key}` itself. Drop --param {key}.")
        if re.search("(?i)api.?key|authorization", key):
            raise InputError(f"--param {key} would be stored in the run. Use --key-variable for a key.")
        if not _is_finite(value):
            raise InputError(f"The value of --param {key} is not JSON.")
        name = "max_tokens" if key in CAP_NAMES else key
        if name in ("max_tokens", "temperature", "reasoning_effort"):
            if update.get(name, getattr(settings, name)) not in (None, value):
                raise InputError(f"--param {key} and {flag(name)} differ. Keep one.")
            update[name] = value
    return _validated(Settings, dict(settings) | update) if update else settings


def _is_finite(value: object) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)
