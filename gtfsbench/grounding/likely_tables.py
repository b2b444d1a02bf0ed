"""Which tables a question is about, judged by the columns that its words and names point to."""

import re

from gtfsbench.feed.views.catalogue import VIEWS
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.resolved import Resolved

_MOST_TABLES = 2
# For each column, a pattern of the words that point to it without spelling it out.
_POINTERS = {
    "agency_id": "agenc(y|ie)|operator",
    "arrival_time": "arriv(al|e|ing)",
    "bikes_allowed": "bike|bicycle",
    "block_id": "block",
    "departure_time": "depart(ure|ing)?|board(able|ing)?",
    "direction_id": "direction",
    "distance_km": "km|kilomet(re|er)",
    "duration_seconds": "duration",
    "exception_type": "exception(?!s into)",
    "friday": "friday",
    "headway_secs": "frequenc(y|ie)",
    "monday": "monday|weekday",
    "price": "price|cost",
    "route_id": "route",
    "saturday": "saturday|weekend",
    "service_id": "service(?! date)",
    "shape_id": "shape",
    "speed_kmh": "speed",
    "stop_id": "stop",
    "stop_lat": "latitude|longitude|coordinate",
    "stop_sequence": "stop time|sequence|call(?!s? at)",
    "sunday": "sunday",
    "thursday": "thursday",
    "trip_id": "trip",
    "tuesday": "tuesday",
    "wednesday": "wednesday",
    "zone_id": "zone",
}


def likely_tables(index: FeedIndex, resolved: Resolved, *, views: bool = True) -> list[str]:
    """The fewest tables or views that have the columns wanted."""
    text = resolved.text
    dates = [each for each in resolved.dates if views]
    for words in [name.words for name in resolved.names if len(name.words) > 3] + [each.words for each in dates]:
        text = text.replace(words, " ") if words else text
    text = text.lower()
    spelt = "_" + "_".join(re.findall(r"[^\W_]+", text)) + "_"
    # What the question spells out weighs more than what it only hints at.
    wanted = {column: 1 for column, pattern in _POINTERS.items() if re.search(rf"\b(?:{pattern})s?\b", text)}
    wanted |= {
        column: 2 for column in index.tables_by_column if "_" in column and re.search(f"_{re.escape(column)}s?_", spelt)
    }
    wanted |= {name.meanings[0].column: 2 for name in resolved.names if name.meanings}
    relations = [*index.tables, *(view.name for view in VIEWS if views)]
    if dates:
        wanted["date"] = 4
        if "exception_type" not in wanted:  # the table of exceptions looks like the answer to any question of dates
            relations = [name for name in relations if name != "calendar_dates"]
    chosen = [table for table in index.tables if f"{table}.txt" in text]
    while len(chosen) < _MOST_TABLES:
        left = {c: w for c, w in wanted.items() if not set(chosen) & set(index.tables_by_column.get(c, ()))}
        worth = {
            name: sum(w for c, w in left.items() if name in index.tables_by_column.get(c, ())) for name in relations
        }
        best = max(worth, key=worth.__getitem__)
        if worth[best] < (2 if chosen else 1):
            break
        chosen.append(best)
    return chosen
