"""`gtfsbench feed info`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gtfsbench.cli.options import AsJson, EncodingOption, FeedArgument, print_json
from gtfsbench.terminal import printable

if TYPE_CHECKING:
    from gtfsbench.feed.info import FeedInfo

_MOST_DAY_TYPES = 5


def command(feed: FeedArgument = None, encoding: EncodingOption = None, as_json: AsJson = False) -> None:
    """Show a feed's agencies, tables, dates and problems."""
    from gtfsbench.feed.info import describe_feed
    from gtfsbench.feed.loading.load import load_feed

    info = describe_feed(load_feed(feed, encoding=encoding))
    if as_json:
        print_json(info.model_dump(mode="json"))
        return
    width = max(map(len, info.counts), default=0)
    sections = {
        "Feed": [info.source],
        "Agencies": [f"{agency.name or 'unnamed'} ({agency.timezone or 'no time zone'})" for agency in info.agencies],
        "Modes": [f"{mode}: {routes:,} route(s)" for mode, routes in info.modes.items()],
        "Service": list(_service_lines(info)),
        "Day types": list(_day_type_lines(info)),
        "Distance unit": [info.distance_unit or "not shown by the feed"],
        "Rows": [f"{table:<{width}} {rows:>11,}" for table, rows in info.counts.items()],
        "Notices": list(info.notices),
    }
    for title, lines in sections.items():
        for at, line in enumerate(lines or ["none"]):
            print(f"{'' if at else title:<15}{printable(' '.join(line.splitlines()))}")


def _service_lines(info: "FeedInfo") -> Iterator[str]:
    if service := info.service:
        repeats = f", not counting {service.busiest_repeats:,} duplicate(s)" if service.busiest_repeats else ""
        yield f"{service.first_date} to {service.last_date}, on {service.days:,} day(s)"
        yield f"busiest on {service.busiest_date}, with {service.busiest_trips:,} run(s){repeats}"
    if changes := info.exceptions:
        yield (
            f"exceptions on {changes.dates:,} date(s) from {changes.first_date} to {changes.last_date}: "
            f"{changes.added:,} add a service, and {changes.removed:,} remove one"
        )


def _day_type_lines(info: "FeedInfo") -> Iterator[str]:
    for day in info.day_types[:_MOST_DAY_TYPES]:
        yield f"{day.runs:,} run(s) on {day.dates:,} date(s), such as {day.date} ({day.weekdays})"
    if rest := info.day_types[_MOST_DAY_TYPES:]:
        yield f"and {len(rest):,} more, on {sum(day.dates for day in rest):,} date(s): see the view day_types"
