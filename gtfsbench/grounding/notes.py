"""Write the lines that go under a question in a prompt, and say what its words were resolved to."""

from collections.abc import Iterator
from dataclasses import replace

from gtfsbench.formats.clock import clock_text
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.resolved import Dates, Entity, Name, Resolved, Times

_MOST_MEANINGS = 3


def notes(index: FeedIndex, resolved: Resolved, *, views: bool = True) -> Iterator[str]:
    """Yield a line for each of names, dates, times and positions. What the question spells out is not repeated."""
    unknown = [name for name in resolved.names if name.fit == "unknown" and name.certain]
    lines = {
        "Names": [_name(index, name, views=views) for name in resolved.names if name.meanings],
        "Not in this feed": [f"{name.kind} {name.words}".strip() for name in unknown],
        "Dates": [_dates(dates) for dates in resolved.dates if dates.words != str(dates.first)],
        "Times": [text for times in resolved.times if (text := _times(times))],
        "Positions": [f"latitude {each.lat:.6f} and longitude {each.lon:.6f}" for each in resolved.points],
    }
    return (f"{title}: {', '.join(items)}" for title, items in lines.items() if items)


def _name(index: FeedIndex, name: Name, *, views: bool) -> str:
    meanings = name.meanings if name.together and name.kind != "headsign" else name.meanings[:_MOST_MEANINGS]
    return " or ".join((each if views else _as_published(index, each)).condition for each in meanings)


def _as_published(index: FeedIndex, entity: Entity) -> Entity:
    """Return the same filter on a column of the published tables."""
    if entity.column.startswith("place_"):
        return replace(entity, column="stop_id", values=tuple(sorted(index.gazetteer.stops_of(entity.ids))))
    return replace(entity, column="trip_headsign") if entity.column == "headsign" else entity


def _dates(dates: Dates) -> str:
    # "Which services run on weekdays?" is about the calendar's columns, and a date in their place gives another answer.
    if dates.kind == "typical":
        return f'"{dates.words}" may mean every such day in the calendar, or one typical day such as {dates.first}'
    value = f"= '{dates.first}'" if dates.first == dates.last else f"BETWEEN '{dates.first}' AND '{dates.last}'"
    if dates.kind == "period" and dates.weekdays:
        value += f" AND isodow(date) IN ({', '.join(str(number + 1) for number in dates.weekdays)})"
    return f"date {value} ({dates.words or dates.remark})"


def _times(times: Times) -> str:
    ends = [clock_text(each) for each in times.ends]
    if all(end[:5] in times.words for end in ends) and not times.words.lower().endswith("m"):
        return ""
    lead = "roughly " if times.vague else "now is " if times.kind == "now" else ""
    return f"{lead}{' to '.join(map(repr, ends))} ({times.words})"
