"""Find the feed of a stored run, and give it to programs as the run did."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.raw import raw_feed
from gtfsbench.locations import cache_dir
from gtfsbench.runs.folder import FEED_FILE, Run
from gtfsbench.runs.records import RunInfo, Settings
from gtfsbench.sets.catalogue import needs_feed, open_set, split_name


class ChangedFeed(InputError):
    """The feed in a run's folder is not the one that the run used."""


def as_programs_see(feed: LoadedFeed, settings: Settings) -> LoadedFeed:
    """Return the feed as a model's programs get it. Reference programs always have the views too."""
    return raw_feed(feed) if settings.tables == "raw" else feed


def remember_location(feed: LoadedFeed) -> None:
    """Save the feed's location in the cache. Runs store no paths, so without this every command would need --feed."""
    location = feed.source if "://" in feed.source else str(Path(feed.source).absolute())
    with suppress(OSError):
        _location_file(feed.fingerprint).write_text(location, encoding="utf-8", errors="surrogateescape")


def is_feed_of(run: Run, source: str, encoding: str | None = None) -> bool:
    """Whether `source` is the run's feed, whole or as the model saw it."""
    info = run.info
    whole = info.feed.fingerprint if info.feed else info.fingerprints.get("feed")
    if load_feed(source, encoding=info.settings.encoding or encoding).fingerprint == whole:
        return True
    with suppress(InputError):
        return _has_own_copy(info) and load_feed(source, encoding="utf-8").fingerprint == info.fingerprints["feed"]
    return False


def _has_own_copy(info: RunInfo) -> bool:
    """Whether the model saw a trimmed or rewritten feed, which the run's folder then holds."""
    return info.feed is not None and info.feed.fingerprint != info.fingerprints.get("feed")


def find_feed(run: Run, given: str | None = None, encoding: str | None = None) -> LoadedFeed | None:
    """Load the feed that a run's model saw, if it had one. `given` is the value of --feed.

    `encoding` is only for runs of version 0.2 and earlier, which did not record theirs.
    """
    info = run.info
    if "feed" not in info.fingerprints:
        return None
    name = info.feed.name if info.feed else info.feed_source
    if given is not None and not is_feed_of(run, given, encoding):
        raise InputError(f"{given} is not the feed of this run. Give --feed a copy of {name}.")
    if _has_own_copy(info):
        copy = run.path / FEED_FILE
        with suppress(InputError):
            if (feed := load_feed(copy, encoding="utf-8")).fingerprint == info.fingerprints["feed"]:
                return feed
        raise ChangedFeed(f"The run's feed, {copy}, is missing or has changed. Restore it from a copy.")
    for source in _likely_sources(info) if given is None else [given]:
        with suppress(GtfsbenchError):
            feed = load_feed(source, encoding=info.settings.encoding or encoding)
            if feed.fingerprint == info.fingerprints["feed"]:
                return feed
    raise InputError(f"The run's feed, {name}, was not found on this machine. Give a copy of it with --feed.")


def _likely_sources(info: RunInfo) -> Iterator[str | Path | None]:
    """Yield the places where a whole feed may be. None is the demo feed."""
    settings = info.settings
    with suppress(OSError):
        yield _location_file(info.fingerprints["feed"]).read_text(encoding="utf-8", errors="surrogateescape")
    # A run may come from someone else, so a URL in it is not fetched unless the user gives it.
    yield from (source for source in (info.feed_source, settings.feed) if source and "://" not in source)
    if split_name(settings.set)[0] and not needs_feed(settings.set):
        yield open_set(settings.set).feed
    yield None


def _location_file(fingerprint: str) -> Path:
    return cache_dir("feeds", "locations") / Path(fingerprint).name
