"""Write and read recipe files. Each names a built-in recipe as its base, and replaces some of that recipe's prompts."""

import json
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.locations import bundled, question_data
from gtfsbench.modes.mcq.prompts import load_prompts
from gtfsbench.modes.prompts import read_toml

# By mode, the recipes that can be a base, each with its files under `questions/prompts/MODE/`. The files are joined
# when a recipe is exported, so only the last may have TOML tables. An mcq recipe is one table of its file.
BASES: dict[str, dict[str, tuple[str, ...]]] = {
    "ps": {"assisted": ("assisted",), "agent": ("agent", "assisted"), "paper": ("gtfs",)},
    "zs": {"plain": ("conversation", "plain", "examples"), "cot": ("conversation", "cot", "examples")},
    "mcq": {"plain": ("gtfs",), "cot": ("gtfs",), "workflow": ("space",)},
}
_KINDS = {str: "text in quotes", int: "a whole number", dict: "a table", list: "a list"}
# Without these placeholders, the model would not see the question, or an example would have no answer.
_PLACEHOLDERS = {"question": "{question}", "reply": "{answer}", "option": "{text}"}
_LEAST = {"shots": 0} | dict.fromkeys(("max_tokens", "chat_max_tokens", "steps", "rows", "characters"), 1)
_MOST = {"steps": 100, "rows": 200, "characters": 100_000}


def is_recipe_file(name: str | None) -> bool:
    """Return whether this value of `--recipe` names a file."""
    return (name or "").lower().endswith(".toml")


def exported(mode: str, base: str) -> str:
    """Return the text of a recipe file that behaves as this built-in recipe does."""
    if base not in BASES[mode]:
        raise InputError(f"--mode {mode} has no recipe '{base}' to export. Choose from: {', '.join(BASES[mode])}.")
    comments = question_data("prompts", "export.toml")
    header: str = comments["header"].format(mode=mode, base=base)
    if mode == "mcq":
        prompts = load_prompts(BASES[mode][base][0]).editable(base)
        # JSON's strings and numbers are TOML's too.
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in prompts.items())
        return "".join([header, comments["mcq"], *lines])
    files = [bundled("questions", "prompts", mode, f"{name}.toml") for name in BASES[mode][base]]
    return header + "\n".join(file.read_text(encoding="utf-8") for file in files)


def built_in_prompts(mode: str, base: str) -> dict[str, Any]:
    """Return the prompts that an exported recipe holds."""
    return {key: value for key, value in tomllib.loads(exported(mode, base)).items() if key not in ("mode", "base")}


def mode_of_file(path: Path) -> str:
    """Return the mode that a recipe file is for."""
    return str(read_toml(path).get("mode", "ps"))


def read_recipe(path: Path, mode: str, *, prompts: str = "gtfs") -> tuple[str, dict[str, Any]]:
    """Return the file's base, and that recipe's prompts with the file's in their place.

    `prompts` is the set's family of prompts, in which an mcq recipe is looked up.
    """
    own = read_toml(path)
    base = own.pop("base", None)
    # A file need not say its mode if its base belongs to this one.
    if (its_mode := own.pop("mode", mode)) != mode:
        raise Mismatch(f"{path} is a recipe for --mode {its_mode}, not {mode}.")
    if not isinstance(base, str) or base not in BASES[mode]:
        raise InputError(
            f'{path} must start with a line such as base = "{next(iter(BASES[mode]))}". '
            f"The bases for --mode {mode} are: {', '.join(BASES[mode])}."
        )
    if mode != "mcq":
        built_in = built_in_prompts(mode, base)
    elif base in (family := load_prompts(prompts)).recipes:
        built_in = family.editable(base)
    else:
        raise Mismatch(f"{path} is based on '{base}', and this set has only: {', '.join(family.recipes)}.")
    merged = _replaced(built_in, own, f"{path}: ")
    _check_values(merged, f"{path}: ")
    if mode == "zs" and "examples" in own:
        merged["examples"] = [_example(each, f"{path}: example {n}") for n, each in enumerate(own["examples"], 1)]
        merged["shots"] = own.get("shots", len(own["examples"]))
    return base, merged


def _replaced(built_in: Mapping[str, Any], own: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Merge the user's prompts in. A misspelt key is refused, or the run would measure the built-in prompt instead."""
    merged = dict(built_in)
    for key, value in own.items():
        if key not in built_in:
            raise InputError(f"{where}{key} is not a prompt of this recipe. It has: {', '.join(built_in)}.")
        if type(value) is not type(built_in[key]):
            raise InputError(f"{where}{key} must be {_KINDS[type(built_in[key])]}.")
        merged[key] = _replaced(built_in[key], value, f"{where}{key}.") if isinstance(value, dict) else value
    return merged


def _check_values(prompts: Mapping[str, Any], where: str) -> None:
    for key, placeholder in _PLACEHOLDERS.items():
        if placeholder not in prompts.get(key, placeholder):
            raise InputError(f"{where}{key} must contain {placeholder}.")
    for key, least in _LEAST.items():
        if not least <= prompts.get(key, least) <= _MOST.get(key, math.inf):
            allowed = f"from {least} to {_MOST[key]:,}" if key in _MOST else f"{least} or more"
            raise InputError(f"{where}{key} must be {allowed}, not {prompts[key]}.")


def _example(given: object, where: str) -> dict[str, str]:
    """Check a worked example. Its answer may be text, a number, a list, a time or a date."""
    if not isinstance(given, dict) or given.keys() | {"reasoning"} != {"question", "reasoning", "answer"}:
        raise InputError(f"{where} must have a question and an answer, and may have reasoning.")
    texts = {
        key: json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | bool) else str(value)
        for key, value in given.items()
    }
    return {"reasoning": ""} | texts
