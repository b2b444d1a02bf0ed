"""What reports call a run, its model, its set and its settings."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath

from gtfsbench.record import digest
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import RunInfo, Settings
from gtfsbench.sets.catalogue import CATALOGUE, needs_feed

_AUDITED_SETS = ("gtfs-retrieval", "gtfs-understanding")
_IN_EVERY_LABEL = ("mode", "recipe", "tables")


def key_of(place: int) -> str:
    """A to Z, then AA."""
    return (key_of(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def model_name(run: Run) -> str:
    """The name that the user gave, or else the model's. A baseline or a replay always says that it is one."""
    info = run.info
    name = info.name or info.model_title or info.settings.model
    kind = "baseline" if info.is_baseline else "replay" if info.is_replay else None
    return f"{name} ({kind})" if kind and not name.startswith(f"{kind}:") else name


def set_name(run: Run) -> str:
    """The set, and the feed if the user chose one."""
    settings = run.info.settings
    return short(settings.set) + (f" on {feed_name(run.info)}" if settings.feed else "")


def feed_name(info: RunInfo) -> str:
    """The name of the feed's file or folder, if the user chose the feed or the set is made from one."""
    if info.settings.feed:
        return PurePath(info.settings.feed.partition("?")[0]).name.removesuffix(".zip") or info.settings.feed
    return "the demo feed" if needs_feed(info.settings.set) else ""


def set_fingerprint(info: RunInfo) -> str:
    """Eight characters that differ whenever the questions asked, or their answers, differ."""
    return digest([info.fingerprints.get("questions"), info.fingerprints.get("answers")])[:8]


def set_identity(info: RunInfo) -> str:
    """The set's version, if it has one, and its fingerprint."""
    return (f"version {info.set_version}, " if info.set_version else "") + f"fingerprint {set_fingerprint(info)}"


def gold(info: RunInfo) -> str | None:
    """Whose answers a run of an official set is graded by."""
    family = info.settings.set.partition("/")[0]
    if family in _AUDITED_SETS:
        return "recomputed" if info.answers_recomputed else info.settings.gold
    return "published" if family in CATALOGUE and CATALOGUE[family].folder else None


def track(info: RunInfo) -> str | None:
    """Whether programs could use our views, or only the raw tables. None if no program ran on a feed."""
    return info.settings.tables if info.settings.mode == "ps" and "feed" in info.fingerprints else None


def heading(run: Run) -> str:
    """The model, mode, recipe and track."""
    settings, its_track = run.info.settings, track(run.info)
    parts = (model_name(run), settings.mode, short(settings.recipe or ""), its_track and f"{its_track} track")
    return ", ".join(filter(None, parts))


def labels(runs: Sequence[Run], *, ignoring: Collection[str] = ()) -> list[str]:
    """Each run's heading, and any setting that tells it from others with the same heading."""
    headings = list(map(heading, runs))
    names = []
    for run, head in zip(runs, headings, strict=True):
        alike = [other.info.settings for other, its in zip(runs, headings, strict=True) if its == head]
        differing = [
            setting(name, value)
            for name, value in run.info.settings
            if name not in ("shard", *ignoring) and value not in (None, (), {})
            if any(getattr(other, name) != value for other in alike)
        ]
        names.append(", ".join([head, *filter(None, differing)]))
    return names


def distinct_labels(runs: Sequence[Run]) -> list[str]:
    """The labels, with the folder's name where two are the same."""
    names = labels(runs)
    uses = Counter(names)
    return [
        f"{name} ({run.path.resolve().name})" if uses[name] > 1 else name for run, name in zip(runs, names, strict=True)
    ]


def chosen_settings(settings: Settings, *, ignoring: Collection[str] = ()) -> list[str]:
    """Every setting that is not the default, beyond those in a heading."""
    return [
        setting(name, value)
        for name, value in settings
        if name not in ("model", "base_url", "set", *_IN_EVERY_LABEL, *ignoring)
        and value != Settings.model_fields[name].default
    ]


def setting(name: str, value: object) -> str:
    """One setting in words, such as `shots 3`. One that is switched off gives nothing."""
    if isinstance(value, bool):
        return name if value else ""
    if isinstance(value, dict):
        return ", ".join(f"{key} {json.dumps(each, ensure_ascii=False)}" for key, each in value.items())
    if isinstance(value, tuple):
        value = ("/" if name == "shard" else "+").join(map(str, value))
    return f"{name.replace('_', '-')} {short(str(value))}"


def short(name: str) -> str:
    """A name as it is, or an absolute path without its folders."""
    return PurePath(name).name if PurePath(name).is_absolute() else name
