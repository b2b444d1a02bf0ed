"""The question templates under `questions/templates/`, and the Jinja syntax that they are written in."""

import datetime
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import jinja2

from gtfsbench.locations import bundled, question_data
from gtfsbench.record import Record

Value = str | int | float | datetime.date  # what a draw gives for a placeholder
_SYNTAX = jinja2.Environment(
    variable_start_string="{", variable_end_string="}", trim_blocks=True, undefined=jinja2.StrictUndefined
)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Template(Record):
    """Several phrasings of one question, and the SQL that answers it.

    A placeholder such as `{route}` becomes words in a question, and a quoted value in SQL.
    """

    name: str
    category: str
    questions: tuple[str, ...]
    draw: str | None = None  # a query whose rows fill the placeholders, in place of the set's own
    needs: tuple[str, ...] = ()  # tables that the feed must have
    lacks: str | None = None  # a pattern for tables and columns that the feed must not have
    topic: str | None = None

    reference: str | None = None  # without it, no feed holds the answer and the right reply declines
    readings: tuple[str, ...] = ()  # SQL for the other defensible readings of the question
    only_if: str | None = None  # SQL that is true where the question is clear
    shared: str | None = None  # a slow macro call that these queries have in common, which is then run only once
    parts: dict[str, str] = {}  # named subqueries that add to or replace those of `hard/parts.toml`
    trap: str | None = None  # the mistake that must change the answer for the question to be asked
    per_run: bool = False  # on a feed with frequencies, the question must say that each run counts

    type: Literal["number", "time", "date", "boolean", "text", "route"] = "number"  # a route is its id or either name
    many: bool = False  # the answer is a set
    returns: str | None = None  # the answer is one row, with the columns that this describes
    may_be_zero: bool = False  # 0 is a code here, and does not mean that nothing matched
    tolerance: float | None = None
    relative_tolerance: float | None = None  # the larger of the two applies


@cache
def load_templates(folder: str, categories: Sequence[str], part: str) -> tuple[Template, ...]:
    """Read one part of a set. `reworded` is the development templates, with only their held-out phrasings."""
    has_parts = bundled("questions", "templates", folder, "development").is_dir()
    if part == "reworded" or (part == "all" and has_parts):
        file = bundled("questions", "templates", folder, "held-out", "reworded.toml")
        phrasings = read_toml(folder, "held-out", file.name) if file.exists() else {}
        templates = []
        for template in load_templates(folder, categories, "development"):
            questions = (*(template.questions if part == "all" else ()), *phrasings.get(template.name, ()))
            templates.append(template.model_copy(update={"questions": questions}))
        return (*templates, *(load_templates(folder, categories, "held-out") if part == "all" else ()))
    return tuple(
        Template(name=name, category=category, **fields)
        for category in categories
        for name, fields in read_toml(folder, part, f"{category}.toml").items()
    )


@cache
def read_toml(*path: str) -> dict[str, Any]:
    """Read a file under `questions/templates/`."""
    return question_data("templates", *path)


def placeholders(*texts: str | None) -> set[str]:
    """Return the names of the plain placeholders in these texts."""
    return {name for text in texts for name in _PLACEHOLDER.findall(text or "")}


def render(text: str, values: Mapping[str, object]) -> str:
    """Fill in a text. A value is never read as a template itself."""
    return _compiled(text).render(values).strip()


@cache
def render_macros(text: str) -> dict[str, object]:
    """Return the Jinja macros that a text defines, to pass to `render` as values."""
    return {name: macro for name, macro in vars(_compiled(text).module).items() if not name.startswith("_")}


@cache
def _compiled(text: str) -> jinja2.Template:
    return _SYNTAX.from_string(text)
