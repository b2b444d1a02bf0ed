"""The REPL's commands that show what a feed holds."""

from gtfsbench.ask.conversation import Conversation
from gtfsbench.cli.repl.session import Session
from gtfsbench.cli.terminal.answer import say, show_table
from gtfsbench.errors import InputError
from gtfsbench.feed.info import describe_feed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.formats.sql import identifier
from gtfsbench.grounding.names import look_up, with_distinguishing_details
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve

_MOST_AGENCIES = 6
_DEPARTURES_BY_HOUR = """\
SELECT coalesce(route_short_name, route_long_name) AS route, headsign, departure_seconds // 3600 AS hour,
    string_agg(departure_time[-5:-4] || if(is_estimated, '~', ''), ' ' ORDER BY departure_seconds) AS minutes
FROM departures_at({{ids}}, '{day}')
GROUP BY route_id, route, direction_id, headsign, hour ORDER BY route, route_id, direction_id, headsign, hour"""


def greet(talk: Conversation) -> None:
    """Say whose feed it is, and what it covers."""
    info, calendar = describe_feed(talk.feed, measure=False), talk.index.calendar
    names = [agency.name or "unnamed" for agency in info.agencies]
    more = f" and {len(names) - _MOST_AGENCIES} more" if len(names) > _MOST_AGENCIES else ""
    say(", ".join(names[:_MOST_AGENCIES]) + more or "No agency", "bold")
    counts = ", ".join(f"{info.counts.get(table, 0):,} {table}" for table in ("routes", "stops", "trips"))
    service = f"Service from {info.service.first_date} to {info.service.last_date}" if info.service else "No service"
    say(f"{service}{'' if calendar.covers(talk.now.date()) else ', so not today'}. {counts}.")
    say("Ask in plain language, or type /help.", "dim")


def tables(session: Session, _: str) -> None:
    """List the feed's tables, and the views and macros."""
    for name, rows in session.talk.index.rows("SELECT name, rows FROM meta.files ORDER BY name"):
        say(f"{name:<24}{rows:>12,} rows")
    say(f"Views: {', '.join(view.name for view in VIEWS)}")
    say(f"Macros: {', '.join(macro.name for macro in MACROS)}")
    say("/schema NAME describes any of them.", "dim")


def schema(session: Session, name: str) -> None:
    """Describe one table, view or macro, or list the columns of all."""
    index, name = session.talk.index, name.removesuffix(".txt").lower()
    entries = {entry.name: entry for entry in (*VIEWS, *MACROS)}
    files = dict(index.rows("SELECT name, columns FROM meta.files"))
    if not name:
        lines = [f"{table}({', '.join(columns)})" for table, columns in index.tables.items()]
        say("\n".join((*lines, *(entry.signature for entry in entries.values()))))
    elif name in entries:
        say(entries[name].signature, "bold")
        say(entries[name].meaning)
        if entries[name].parameters and entries[name].columns:
            say(f"Columns: {entries[name].columns}")
    elif name in files:
        types = {column: kind for column, kind, *_ in index.rows(f"DESCRIBE {identifier(name)}")}
        seconds = {field.name: field.seconds_column for field in TABLES[name].fields.values()} if name in TABLES else {}
        columns = [each for column in files[name] for each in (column, seconds.get(column)) if each]
        query = "SELECT count({0}), left(min({0})::VARCHAR, 30) FROM {1}"
        rows = [[c, types[c], *index.rows(query.format(identifier(c), identifier(name)))[0]] for c in columns]
        show_table(["column", "type", "filled", "example"], rows)
    elif name in TABLES:
        say(f"Not in this feed: it has no {TABLES[name].file}.", "bold yellow")
    else:
        raise InputError(f"There is no table, view or macro '{name}'. /tables lists them.")


def find(session: Session, words: str) -> None:
    """List the stops and routes whose names are like these words."""
    if not words:
        raise InputError("Say what to look for: /find central")
    index = session.talk.index
    found = look_up(index, words)
    sure = {match.kind for score, match in found if score >= 0.9}  # of these kinds, some have every word
    likely = [match for score, match in found if score >= (0.9 if match.kind in sure else 0.8 if sure else 0)]
    if matches := with_distinguishing_details(index, likely):
        show_table(["kind", "id", "name", "about"], [[m.kind, m.id, m.name, m.detail] for m in matches])
    else:
        say(f"Not in this feed: no stop or route is called anything like '{words}'.", "bold yellow")


def timetable(session: Session, words: str) -> None:
    """Show the timetable of a stop or a route, on a date that the words may give."""
    talk = session.talk
    session.last = None
    resolved = resolve(talk.index, Query(words, now=talk.now, date=talk.date))
    given = [each for each in resolved.dates if each.words]
    start, end = given[0].span if given else (0, 0)
    name = (words[:start].removesuffix("on ") + words[end:]).strip(" ,")
    if resolved.bad_dates:
        raise InputError(resolved.bad_dates[0])
    if len(given) > 1 or not name or (given and given[0].kind == "period"):
        raise InputError("Give a stop or a route, and perhaps one date: /timetable Central Station Saturday")
    calendar, today = talk.index.calendar, talk.now.date()
    usual = talk.date or (today if calendar.covers(today) else calendar.typical("weekday") or today)
    day = given[0].first if given else usual
    answer = session.run_on(name, stop=_DEPARTURES_BY_HOUR.format(day=day), route=f"FROM timetable({{ids}}, '{day}')")
    session.show(talk.fetch_all_rows(answer), title=f"{answer.grounds.names[0].name}, {day}")
