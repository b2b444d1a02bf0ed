"""Name a run's model, set, feed and settings in words."""

import json
from collections.abc import Collection, Iterable
from pathlib import PurePath

from gtfsbench.formats.lists import listed
from gtfsbench.record import digest
from gtfsbench.runs.records import RunInfo, Settings
from gtfsbench.sets.catalogue import CATALOGUE, needs_feed, split_name

AUDITED_SETS = ("gtfs-retrieval", "gtfs-understanding")


def model_name(info: RunInfo) -> str:
    """Return the name that the user gave, or else the model's. A baseline or a replay always says that it is one."""
    name = info.name or info.model_title or info.settings.model
    kind = "baseline" if info.is_baseline else "replay" if info.is_replay else None
    return f"{name} ({kind})" if kind and not name.startswith(f"{kind}:") else name


def feed_name(info: RunInfo) -> str | None:
    """Return the name of the run's feed, if it had one."""
    settings = info.settings
    if settings.set == "gtfs-retrieval":
        return "the paper's CTA feed"
    if settings.feed:
        return PurePath(settings.feed.partition("?")[0]).name.removesuffix(".zip") or settings.feed
    return "the demo feed" if "feed" in info.fingerprints else None


def is_trimmed(info: RunInfo) -> bool | None:
    """Whether the feed lost rows to a budget. None without a feed, or where an early run did not record it."""
    if info.feed:
        return info.feed.trimmed
    if not info.settings.budget:
        return False if feed_name(info) else None
    return None if needs_feed(info.settings.set) else info.answers_recomputed


def feed_extent(info: RunInfo) -> str:
    """Say how much of its feed a run had, such as `trimmed to 3,697 tokens (21 of 232 trips)`."""
    feed, trimmed = info.feed, is_trimmed(info)
    if trimmed is False:
        left_out = f", without {listed(feed.left_out)}" if feed and feed.left_out else ""
        return f"not trimmed ({feed.tokens:,} tokens{left_out})" if feed and feed.tokens else "not trimmed"
    if feed:
        return f"trimmed to {feed.tokens or 0:,} tokens ({feed.trips or 0:,} of {feed.whole_trips or 0:,} trips)"
    return f"{'trimmed to fit' if trimmed else 'fitted into'} {info.settings.budget or 0:,} tokens"


def feed_extents(infos: Iterable[RunInfo]) -> list[str]:
    """List the distinct extents of one feed. A plain `not trimmed` is dropped if another one also has the size."""
    extents = dict.fromkeys(map(feed_extent, infos))
    return [text for text in extents if not any(other.startswith(f"{text} (") for other in extents)]


def set_fingerprint(info: RunInfo) -> str:
    """Return eight characters that differ whenever the questions asked, or their answers, differ."""
    return digest([info.fingerprints.get("questions"), info.fingerprints.get("answers")])[:8]


def gold(info: RunInfo) -> str | None:
    """Return whose answers a run of an official set is graded by."""
    family = split_name(info.settings.set)[0]
    if family in AUDITED_SETS:
        return "recomputed" if info.answers_recomputed else info.settings.gold
    return "published" if family and CATALOGUE[family].folder else None


def track(info: RunInfo) -> str | None:
    """Return `views` or `raw`, for the tables that programs could use. None if no program ran on a feed."""
    return info.settings.tables if info.settings.mode == "ps" and "feed" in info.fingerprints else None


def chosen_settings(settings: Settings, *, ignoring: Collection[str] = ()) -> list[str]:
    """List the settings that are not at their default, such as `shots 3`, except the run's main ones."""
    return [
        f"{name.replace('_', '-')} {setting_text(value)}"
        for name, value in settings
        if name not in ("model", "base_url", "set", "feed", "mode", "recipe", *ignoring)
        and value != Settings.model_fields[name].default
        and (name, value) != ("shots", 0)
    ]


def setting_text(value: object) -> str:
    """Write a setting's value."""
    match value:
        case bool():
            return "on" if value else "off"
        case dict():
            return " ".join(f"{key}={json.dumps(each, ensure_ascii=False)}" for key, each in value.items()) or "none"
        case tuple():
            return "+".join(map(str, value)) or "none"
        case float():
            return f"{value:g}"
    return "default" if value is None else short(str(value))


def short(name: str) -> str:
    """Drop the folders of an absolute path, which early runs stored."""
    return PurePath(name).name if PurePath(name).is_absolute() else name
