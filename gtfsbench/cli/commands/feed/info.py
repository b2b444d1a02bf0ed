"""`gtfsbench feed info`."""

from gtfsbench.cli.options import AsJson, FeedArgument, print_json
from gtfsbench.terminal import printable


def command(feed: FeedArgument = None, as_json: AsJson = False) -> None:
    """Show a feed's agencies, modes, tables, service dates and distance unit, and every notice from reading it."""
    from gtfsbench.feed.info import describe_feed
    from gtfsbench.feed.loading.load import load_feed

    info = describe_feed(load_feed(feed))
    if as_json:
        print_json(info.model_dump(mode="json"))
        return
    dates = []
    if service := info.service:
        dates = [
            f"{service.first_date} to {service.last_date}, on {service.days:,} day(s)",
            f"busiest on {service.busiest_date}, with {service.busiest_trips:,} trip(s)",
        ]
    width = max(map(len, info.counts), default=0)
    sections = {
        "Feed": [info.source],
        "Agencies": [f"{agency.name or 'unnamed'} ({agency.timezone or 'no time zone'})" for agency in info.agencies],
        "Modes": [f"{mode}: {routes:,} route(s)" for mode, routes in info.modes.items()],
        "Service": dates,
        "Distance unit": [info.distance_unit or "not shown by the feed"],
        "Rows": [f"{table:<{width}} {rows:>11,}" for table, rows in info.counts.items()],
        "Notices": list(info.notices),
    }
    for title, lines in sections.items():
        for at, line in enumerate(lines or ["none"]):
            print(f"{'' if at else title:<15}{printable(' '.join(line.splitlines()))}")
