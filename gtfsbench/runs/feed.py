"""The feed that a run's programs saw, found again."""

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.runs.records import RunInfo


def find_feed(info: RunInfo, given: str | None = None) -> LoadedFeed | None:
    """None if the run had no feed. Only the same content will do, wherever it now lies."""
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
