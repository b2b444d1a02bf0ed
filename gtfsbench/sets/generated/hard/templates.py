"""The files in `questions/hard/`, and the Jinja templates in them."""

import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

from gtfsbench.locations import bundled


def read_file(*path: str) -> dict[str, Any]:
    """A TOML file under `questions/hard/`."""
    return tomllib.loads(bundled("questions", "hard", *path).read_text(encoding="utf-8"))


def render(template: str, values: Mapping[str, object]) -> str:
    """The template with these values. A value is never read as a template itself."""
    return _compiled(template).render(values).strip()


@cache
def _compiled(template: str) -> jinja2.Template:
    return _environment().from_string(template)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        variable_start_string="{", variable_end_string="}", trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    macros = environment.from_string(read_file("parts.toml")["macros"]).module
    environment.globals.update({name: macro for name, macro in vars(macros).items() if not name.startswith("_")})
    return environment
