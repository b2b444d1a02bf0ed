"""The feed that a run's programs see."""

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.runs.records import RunInfo, Settings


def as_programs_see(feed: LoadedFeed, settings: Settings) -> LoadedFeed:
    """The feed as a model's programs get it. Reference programs and expected answers always use the whole feed."""
    if settings.tables == "views":
        return feed
    from gtfsbench.feed.raw import raw_feed

    return raw_feed(feed)


def find_feed(info: RunInfo, given: str | None = None) -> LoadedFeed | None:
    """Load a stored run's feed, if it had one. It may have moved, but its content must be the same."""
    from gtfsbench.feed.loading.load import load_feed

    if "feed" not in info.fingerprints:
        return None
    if given is not None:
        if (feed := load_feed(given)).fingerprint != info.fingerprints["feed"]:
            raise InputError(f"{given} is not the feed of this run. Give --feed a copy of {info.feed_source}.")
        return feed
    # The demo feed lies elsewhere in every installation.
    for source in (info.feed_source, None):
        try:
            if (feed := load_feed(source)).fingerprint == info.fingerprints["feed"]:
                return feed
        except GtfsbenchError:
            continue
    raise InputError(f"The run's feed, {info.feed_source}, is missing or has changed. Give a copy of it with --feed.")
