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
_SLOTS = ("before", "after", "end", "start", "clause", "dated")
_DAY = re.compile(r"\$day\b(?!')")
# A query on one subject, with no subquery: its head, its subject, its conditions and the rest.
_SIMPLE = re.compile(
    r"(select (?:(?!select).)+? from (\w+)(?:\([^)]*\))?)"
    r"(?: where ((?:(?!select).)+?))?( (?:group|having|order|limit) .*)?"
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
        return self._reworded(tidied(pair))

    def look_up(self) -> Pair:
        """Return a question about a file of the feed, which names the file and its field as they are written."""
        table = self._random.choice([table for table in TABLES.values() if table.name != "locations"])
        name, field = table.name, self._random.choice(list(table.fields))
        program, question = self._random.choice(self._parts["look_ups"])
        if self._random.random() < 0.25:
            name, key, fields = self._random.choice(self._parts["extra_files"])
            field = self._random.choice(fields.split())
            if self._random.random() < 0.6:
                program = f"select @field from @file where {key}"
                question = self._parts["phrases"]["row_look_up"].replace("@key", f"{key[1:]} {key}")
        texts = (text.replace("@file", name).replace("@field", field) for text in (self._worded(question), program))
        return tidied(Pair(*texts))

    def varied(self, pair: Pair) -> Pair:
        """Return a written question in slightly different words, and perhaps with one more filter."""
        simple = _SIMPLE.fullmatch(pair.program)
        if simple and self._random.random() < 0.4 and not re.search(r"minus|more\(|ratio|[?.] ", "".join(pair)):
            head, subject, where, tail = simple.groups("")
            if subject not in ("routes", "stops", "stations"):
                taken = {topic for topic, used in _TOPICS.items() if re.search(used, pair.program)}
                opened = Pair(f"{pair.question} @end", f"{head} where …{f' and {where}' if where else ''}{tail}")
                pair = self._filtered(opened, subject, taken | {"call", "length", "access"})
        without_agency = re.sub(r"(?<!not )\$agency and | and \$agency\b| where \$agency$", "", pair.program)
        if "$agency" in pair.program and "$agency" not in without_agency and self._random.random() < 0.3:
            pair = Pair(pair.question.replace("$agency", ONLY_AGENCY), without_agency)
        return self._reworded(tidied(pair))

    def _reworded(self, pair: Pair) -> Pair:
        """Make some of the changes that keep a question's meaning, such as a remark before it."""
        question = pair.question
        for pattern, wording, programs, chance in self._parts["variations"]:
            if self._random.random() < chance and re.search(programs, pair.program):
                changed = re.sub(pattern, self._worded(wording), question, count=1)
                question = changed if PLACEHOLDER.findall(changed) == PLACEHOLDER.findall(question) else question
        return tidied(Pair(question + ")" * (question.count("(") - question.count(")")), pair.program))

    def _filtered(self, pair: Pair, subject: str, taken: set[str]) -> Pair:
        """Add a filter on a topic that is not yet taken, if the one drawn fits the question."""
        fitting = [each for each in self._parts["filter"] if subject in each["subjects"].split()]
        if not (fitting := [each for each in fitting if each["topic"] not in taken]):
            return pair
        chosen = self._weighted(fitting)
        condition = self._worded(chosen["condition"])
        weights = {"start": 1, "clause": 1, "dated": 9 * bool(_DAY.search(pair.question))}
        weights = {slot: weights.get(slot, 3 * (f"@{slot}" in pair.question)) for slot in _SLOTS if slot in chosen}
        clashes = set(PLACEHOLDER.findall(condition)) & set(PLACEHOLDER.findall(pair.program))
        is_asked_for = condition == "$route" and re.search(r"select (distinct )?route", pair.program)
        if not any(weights.values()) or clashes or is_asked_for:
            return pair
        taken.add(chosen["topic"])
        [slot] = self._random.choices(list(weights), list(weights.values()))
        words = self._worded(chosen[slot]).replace("@same", condition.removeprefix("not "))
        if slot in ("start", "clause"):
            question = f"{words}, {pair.question}" if slot == "start" else f"{pair.question}, {words}"
        elif slot == "dated":
            question = _DAY.sub(f"$day {words}", pair.question, count=1)
        else:
            question = pair.question.replace(f"@{slot}", " ".join(self._random.sample([words, f"@{slot}"], 2)))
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
