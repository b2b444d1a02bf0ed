"""Work out the factors of some runs: the settings in which they differ, such as the model, the mode or the budget."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from gtfsbench.report import names
from gtfsbench.report.scores.score import category_key
from gtfsbench.runs.folder import Run
from gtfsbench.runs.options.settings import OPTIONS, Settings

T = TypeVar("T")
Levels = Mapping[str, str]  # a run's value of each factor that applies to it

WHOLE_FEED = "whole feed"
MAIN = ("set", "model", "mode", "recipe", "feed", "budget")
# These do not change what a model is asked. They are factors only where nothing else tells two runs apart.
_LAST_RESORTS = ("limit", "repeats", "robust", "encoding", "base_url", "run")
_SETTINGS = (*MAIN, *(name for name in Settings.model_fields if name not in (*MAIN, *_LAST_RESORTS, "shard")))
EVERY_FACTOR = (*_SETTINGS, *_LAST_RESORTS)
# Some settings follow from another, as a recipe does from the mode. They are factors only if they also vary alone.
_COMES_WITH = {
    "recipe": ("mode",),
    "feed": ("set",),
    **dict.fromkeys(("language", "shots"), ("set", "mode", "recipe")),
    **dict.fromkeys(("params", "reasoning_effort", "max_tokens"), ("model",)),
}


class Factors:
    """The levels of each run, and the factors that vary among the runs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.levels = levels = [_levels(run, runs) for run in runs]
        for name in _LAST_RESORTS:
            for alike in by_levels(range(len(runs)), EVERY_FACTOR, levels.__getitem__):
                values = _last_resort(name, [runs[at] for at in alike])
                if len(set(values)) > 1:
                    for at, value in zip(alike, values, strict=True):
                        levels[at][name] = value
        self.varying = [name for name in EVERY_FACTOR if self._varies(name)]

    def _varies(self, name: str) -> bool:
        groups = by_levels(self.levels, _COMES_WITH.get(name, ()), lambda own: own)
        return any(len({own[name] for own in group if name in own}) > 1 for group in groups)

    def label(self, levels: Levels, *, without: Collection[str] = ()) -> str:
        """Name a run, or several, by the factors that vary."""
        return label(levels, [name for name in self.varying if name not in without])

    def order(self, levels: Levels, factors: Iterable[str]) -> list[object]:
        """Return a key that sorts by each factor in turn: names as the user gave them, and numbers by size."""

        def place(name: str, value: str) -> object:
            if name in ("set", "model", "mode", "recipe", "run"):
                return [own.get(name, "") for own in (*self.levels, levels)].index(value)
            return (0, float(value)) if re.fullmatch(r"-?\d+(\.\d+)?", value) else (1, category_key(value))

        return [place(name, levels.get(name, "")) for name in factors]


def label(levels: Levels, factors: Iterable[str]) -> str:
    """Write these factors' levels, such as `small, zs, 4,000 tokens, shots 3`. Unset ones are named only if alone."""

    def phrase(name: str, value: str) -> str:
        if name == "budget" and value != WHOLE_FEED:
            return f"{int(value):,} tokens"
        return value if name in (*MAIN, "category", "run") else f"{name.replace('_', '-')} {value}"

    given = [name for name in factors if name in levels]
    chosen = [name for name in given if name in MAIN or levels[name] not in ("default", "none", "off")]
    return ", ".join(phrase(name, levels[name]) for name in chosen or given)


def by_levels(
    items: Iterable[T], factors: Collection[str], levels_of: Callable[[T], Levels] = attrgetter("levels")
) -> list[list[T]]:
    """Group the items that agree in these factors. The groups keep their order."""
    groups: defaultdict[object, list[T]] = defaultdict(list)
    for item in items:
        groups[tuple(map(levels_of(item).get, factors))].append(item)
    return list(groups.values())


def _levels(run: Run, runs: Sequence[Run]) -> dict[str, str]:
    info, settings = run.info, run.info.settings
    found = {
        name: names.setting_text(getattr(settings, name))
        for name in _SETTINGS
        if settings.mode in OPTIONS[name].modes and name not in ("feed", "budget")
    }
    found["model"] = names.model_name(info)
    if settings.mode == "zs" and not settings.recipe:  # early releases had only this prompt, and did not name it
        found |= {"recipe": "plain", "shots": "0"}
    if settings.set not in names.AUDITED_SETS:
        del found["gold"]
    if names.feed_name(info):
        found |= {"feed": _feed(run, runs), "budget": _budget(run, runs)}
    return found


def _feed(run: Run, runs: Sequence[Run]) -> str:
    """Name a feed by its content: copies get one name, and different feeds that are all called `gtfs` get their own."""

    def content(run: Run) -> str:
        info = run.info
        whole = info.feed.fingerprint if info.feed else None if info.settings.budget else info.fingerprints.get("feed")
        return whole or ""

    same = [other for other in runs if content(run) and content(other) == content(run)] or [run]
    name = names.feed_name(same[0].info) or ""
    namesakes = {content(other) for other in runs if names.feed_name(other.info) == name} - {""}
    return f"{name} ({content(run)[:6]})" if len(namesakes) > 1 and content(run) else name


def _budget(run: Run, runs: Sequence[Run]) -> str:
    """Return the run's budget. It counts as the whole feed if it trimmed nothing and the user did not vary it."""
    settings = run.info.settings
    peers = [other.info for other in runs if other.info.settings.set == settings.set]
    is_swept = len({info.settings.budget for info in peers if info.settings.mode == settings.mode} - {None}) > 1
    matters = is_swept or any(names.is_trimmed(info) is not False for info in peers)
    return str(settings.budget) if settings.budget and matters else WHOLE_FEED


def _last_resort(name: str, runs: Sequence[Run]) -> list[str]:
    if name != "run":
        return [names.setting_text(getattr(run.info.settings, name)) for run in runs]
    folders = [run.path.resolve().name for run in runs]
    return folders if len(set(folders)) == len(runs) else [f"{each} ({at})" for at, each in enumerate(folders, 1)]
