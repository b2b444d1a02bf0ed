"""The calls, their sources of rows and the word patterns, as the files under `prompts/ps/guided` declare them."""

import re
from functools import cache
from typing import Any

from gtfsbench.modes.prompts import read_prompts
from gtfsbench.record import Record


class Source(Record):
    """Rows to compute on. `sources.toml` explains the fields."""

    rows: str
    columns: str | None = None
    where: str = ""
    time: str = ""
    arrival: str = ""
    needs: tuple[str, ...] = ()
    refuses: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    cue: str = ""
    assumes: str = ""


class Call(Record):
    """Something that the model may choose. `calls.toml` explains the fields."""

    name: str
    means: str
    select: dict[str, str]
    answer: str = ""
    beats: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()
    refuses: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    unit: str = ""
    extremes: tuple[str, ...] = ()
    common: bool = False
    gives_routes: bool = False
    from_now: bool = False
    onwards: bool = False
    around: bool = False
    any_date: bool = False


def declared(name: str) -> dict[str, Any]:
    """The contents of one of the recipe's files."""
    return read_prompts("ps/guided", name)


def _source(fields: dict[str, Any]) -> Source:
    inherited = declared("sources")[fields["like"]] if "like" in fields else {}
    return Source(**inherited | {name: value for name, value in fields.items() if name != "like"})


SOURCES = {name: _source(fields) for name, fields in declared("sources").items()}
CALLS = {name: Call(name=name, **fields) for name, fields in declared("calls").items()}
WORDS = declared("words")
_KNOWN = frozenset(WORDS["known"]["words"].split())
_ENDINGS = ("", "s", "es", "ed", "ing", "ly", "er", "est")


def says(pattern: str, text: str) -> bool:
    """Whether the pattern occurs in the text. `@name` in it stands for a pattern of `words.toml`."""
    return _compiled(pattern).search(text) is not None


def found_in(pattern: str, text: str) -> list[str]:
    """Each match of such a pattern."""
    return [found[0] for found in _compiled(pattern).finditer(text)]


def unknown_words(text: str) -> list[str]:
    """The words that no call accounts for. Placeholders and the names of columns are not among them."""

    def is_known(word: str) -> bool:
        stems = {word.removesuffix(ending) for ending in _ENDINGS}
        # The ending may have dropped an e ("leaving") or doubled a letter ("transferring").
        return any({stem, f"{stem}e", re.sub(r"(\w)\1$", r"\1", stem)} & _KNOWN for stem in stems)

    return [word for word in dict.fromkeys(re.findall(r"\b[^\W\dA-Z_]{3,}\b", text)) if not is_known(word)]


def kinds_asked_for(text: str) -> list[str]:
    """The kinds of answer that the question's last "how many", "when" or the like allows. Empty if it has none."""
    found = [(m.end(), kinds) for kinds, pattern in WORDS["asks"].items() for m in _compiled(pattern).finditer(text)]
    return max(found, key=lambda each: each[0])[1].split() if found else []


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_expanded(pattern))


def _expanded(pattern: str) -> str:
    return re.sub(r"@(\w+)", lambda found: f"(?:{_expanded(WORDS['patterns'][found[1]])})", pattern)
