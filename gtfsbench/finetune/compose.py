"""Compose training questions for the embedded model from the measures and filters of `phrases.toml`."""

import random
import re
import tomllib
from typing import Any

from gtfsbench.feed.spec import TABLES
from gtfsbench.finetune.written import Pair, tidied
from gtfsbench.locations import bundled
from gtfsbench.modes.ps.guided.placeholders import ONLY_AGENCY, PLACEHOLDER

_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOTS = ("before", "after", "end", "start", "clause")
# A query on one subject, with no subquery and no comparison.
_SIMPLE = re.compile(
    r"(select (?:(?!select).)+? from (\w+)(?:\([^)]*\))?)(?: where ((?:(?!select).)+?))?( (?:group|having|order|limit) .*)?"
)
# Words of a program that show that it already has a filter on a topic.
_TOPICS = {
    "day": r"\$day|today|date|weekday",
    "route": r"route|agency|\$trip|bus|tram|subway|rail|ferry|mode",
    "direction": r"north|south|east|west|bound|direction|toward|sign|terminus|\$trip",
    "time": r"\$time|\$hours|time[<>]|hour|wait|span|\$trip",
}


class Composer:
    """Draws questions at random. The same seed gives the same questions."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._parts = tomllib.loads(bundled("questions", "embedded", "phrases.toml").read_text(encoding="utf-8"))

    def composed(self) -> Pair:
        """Return a new question about a measure, under up to three filters."""
        measure = self._weighted(self._parts["measure"])
        question, picks = measure["question"], []

        def pick(match: re.Match[str]) -> str:
            picks.append(self._random.choice(match[1].split("|")))
            return picks[-1]

        program = _CHOICE.sub(pick, measure["program"])
        for number, picked in reversed(list(enumerate(picks, 1))):
            question = question.replace(f"@word{number if number > 1 else ''}", measure["words"][picked])
        pair, taken = Pair(self._worded(question), program), set(measure.get("not", "").split())
        for _ in range(self._random.choice((0, 1, 1, 2, 2, 2, 3, 3))):
            pair = self._filtered(pair, measure["subject"], taken)
        return tidied(pair)

    def look_up(self) -> Pair:
        """Return a question about a file of the feed, which names the file and its field as GTFS does."""
        table = self._random.choice([table for table in TABLES.values() if table.name != "locations"])
        field, name = self._random.choice(list(table.fields)), table.name
        program, question = self._random.choice(self._parts["look_ups"])
        return tidied(
            Pair(*(text.replace("@file", name).replace("@field", field) for text in (self._worded(question), program)))
        )

    def varied(self, pair: Pair) -> Pair:
        """Return a written question with one more filter, or with other words round its names."""
        if (simple := _SIMPLE.fullmatch(pair.program)) and self._random.random() < 0.5:
            head, subject, where, tail = simple.groups("")
            if subject not in ("routes", "stops", "stations") and not re.search(
                r"minus|more\(|ratio|[?.] ", "".join(pair)
            ):
                taken = {topic for topic, used in _TOPICS.items() if re.search(used, pair.program)}
                opened = Pair(f"{pair.question} @end", f"{head} where …{f' and {where}' if where else ''}{tail}")
                pair = self._filtered(opened, subject, taken | {"call", "length", "access"})
        question, program = pair
        for pattern, wording in self._parts["variations"]:
            if self._random.random() < 0.25:
                question = re.sub(pattern, lambda match, w=wording: match.expand(self._worded(w)), question, count=1)
        if (
            "$agency" in program
            and "$agency2" not in program
            and "not $agency" not in program
            and self._random.random() < 0.3
        ):
            without = re.sub(r"\$agency and | and \$agency| where \$agency", "", program)
            if "$agency" not in without:
                question, program = question.replace("$agency", ONLY_AGENCY), without
        return tidied(Pair(question, program))

    def _filtered(self, pair: Pair, subject: str, taken: set[str]) -> Pair:
        """Add a filter on a topic that is not yet taken, if the one drawn fits the question."""
        fitting = [each for each in self._parts["filter"] if subject in each["subjects"].split()]
        if not (fitting := [each for each in fitting if each["topic"] not in taken]):
            return pair
        chosen = self._weighted(fitting)
        condition = self._worded(chosen["condition"])
        slots = [
            slot for slot in _SLOTS if slot in chosen and (slot in ("start", "clause") or f"@{slot}" in pair.question)
        ]
        clashes = {match[0] for match in PLACEHOLDER.finditer(condition)} & {
            m[0] for m in PLACEHOLDER.finditer(pair.program)
        }
        is_asked_for = condition == "$route" and re.search(r"select (distinct )?route", pair.program)
        if not slots or clashes or is_asked_for:
            return pair
        taken.add(chosen["topic"])
        [slot] = self._random.choices(slots, [1 if slot in ("start", "clause") else 3 for slot in slots])
        words = self._worded(chosen[slot]).replace("@same", condition.removeprefix("not "))
        if slot in ("start", "clause"):
            question = f"{words}, {pair.question}" if slot == "start" else f"{pair.question}, {words}"
        else:
            both = self._random.sample([words, f"@{slot}"], 2)
            question = pair.question.replace(f"@{slot}", " ".join(both))
        return Pair(question, pair.program.replace("…", f"… and {condition}"))

    def _weighted(self, entries: list[dict[str, Any]]) -> dict[str, Any]:
        return self._random.choices(entries, [each.get("weight", 1) for each in entries])[0]

    def _worded(self, text: str) -> str:
        """Fill in the `<phrases>` of a text, and make its `{choices}`."""
        while True:
            filled = re.sub(r"<(\w+)>", lambda match: self._parts["phrases"][match[1]], text)
            filled = _CHOICE.sub(lambda match: self._random.choice(match[1].split("|")), filled)
            if filled == text:
                return text
            text = filled
