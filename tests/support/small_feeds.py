"""Tiny feeds written as text, and loaded as a user's would be."""

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.write import write_feed

WEEK = "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date"
CALLS = "trip_id,arrival_time,departure_time,stop_id,stop_sequence"
MONDAY = "2024-01-15"

# The stops lie on one meridian: B is a quarter of the way from A to C.
DEFAULTS = {
    "agency": "agency_id,agency_name,agency_url,agency_timezone|a,Agency,https://example.org,America/Chicago",
    "stops": "stop_id,stop_name,stop_lat,stop_lon|A,Alder,40.00,-88|B,Birch,40.01,-88|C,Cedar,40.04,-88",
    "routes": "route_id,agency_id,route_short_name,route_type|r,a,Red,3",
    "trips": "route_id,service_id,trip_id|r,s,t",
    "calendar": f"{WEEK}|s,1,1,1,1,1,1,1,20240101,20241231",
    "stop_times": f"{CALLS}|t,08:00:00,08:00:00,A,1|t,08:10:00,08:10:00,C,2",
}


def small_feed(folder, **tables):
    """Each table is its lines joined by `|`, or None to leave a default out."""
    files = {f"{name}.txt": text.replace("|", "\n") + "\n" for name, text in (DEFAULTS | tables).items() if text}
    write_feed(files, folder / "small")
    return load_feed(folder / "small")


def timetable(**trips):
    """stop_times.txt from trips such as `t="A 08:00, B, C 08:10"`."""
    lines = [CALLS]
    for trip, calls in trips.items():
        for sequence, call in enumerate(calls.split(", "), 1):
            stop, _, time = call.partition(" ")
            time = time and f"{time}:00"
            lines.append(f"{trip},{time},{time},{stop},{sequence}")
    return "|".join(lines)


def rows(feed, query):
    with feed.connect() as connection:  # `sql` would bind the query twice, and binding is most of the time
        return connection.execute(query).fetchall()


def column(feed, query):
    return [value for (value,) in rows(feed, query)]
