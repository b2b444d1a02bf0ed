"""Each kind of everyday question again, in pandas. `f` is a PandasFeed, and `q` has the question's values."""

import numpy as np
import pandas as pd
from pandas_feed import WGS84, only_top, seconds, where


def _names(f):
    """By stop, the name of its station, or its own."""
    stops = f.stops.set_index("stop_id")
    return stops.parent_station.map(stops.stop_name).fillna(stops.stop_name)


def _at(f, rows, name):
    return rows[rows.stop_id.map(_names(f)) == name]


def _runs(f, q, day=None):
    return f.running(day or q.day, **({"route_id": q.route} if hasattr(q, "route") else {}))


def _departures(f, q):
    rows = f.boardings(getattr(q, "day", None) or q.today, **({"route_id": q.route} if hasattr(q, "route") else {}))
    return _at(f, rows, q.stop)


def _times(f, q):
    return _departures(f, q).time.sort_values()


def _within(times, q):
    return times[(times >= seconds(q.time)) & (times < seconds(q.until))]


def _headway(rows, column, q):
    return np.mean([_within(group[column], q).sort_values().diff().median() / 60 for _, group in rows])


def _at_busiest_stops(f, q):
    """For each direction, the route's departures at the stop that has most of them in the period."""
    rows = f.boardings(q.day, route_id=q.route).drop_duplicates(["trip_id", "start", "stop_id"])
    for direction, group in rows.loc[_within(rows.time, q).index].groupby("direction_id", dropna=False):
        yield direction, where(group, stop_id=group.stop_id.value_counts().idxmax())


def _direct(f, q):
    """For each run, its shortest ride between the two places."""
    there = _at(f, f.visits[f.visits.alights], q.other)
    rides = _departures(f, q).merge(there, on=["trip_id", "route_id"], suffixes=("", "_to"))
    rides = rides[rides.order < rides.order_to].assign(minutes=lambda r: (r.arrival_to - r.departure) / 60)
    return rides.sort_values("minutes").drop_duplicates(["trip_id", "start"])


def _most_at_once(runs):
    return max(((runs.start <= moment) & (runs.end > moment)).sum() for moment in runs.start)


def _kilometres(f, runs):
    """Along each trip's shape, from the point nearest its first stop to that nearest its last."""
    shapes = f.trips.set_index("trip_id").shape_id
    ends = f.visits.groupby("trip_id").stop_id.agg(["first", "last"]).join(shapes).loc[runs.trip_id]
    total = 0
    for (first, last, shape_id), count in ends.value_counts().items():
        points = where(f.shapes, shape_id=shape_id).sort_values("shape_pt_sequence", key=lambda c: c.astype(int))
        line = points[["shape_pt_lon", "shape_pt_lat"]].astype(float).to_numpy()
        start, end = (np.hypot(*(line - f.position(stop)).T).argmin() for stop in (first, last))
        total += count * WGS84.line_length(*line[min(start, end) : max(start, end) + 1].T) / 1000
    return total


def _fare(f, q):
    zones = [set(_at(f, f.stops, name).zone_id.dropna()) for name in (q.stop, q.other)]
    rules = f.fare_rules[f.fare_rules.origin_id.isin(zones[0]) & f.fare_rules.destination_id.isin(zones[1])]
    return rules.merge(f.fare_attributes, on="fare_id").price.astype(float).min()


def _metres(f, q):
    here, there = (f.position(_at(f, f.stops, name).stop_id.iloc[0]) for name in (q.stop, q.other))
    return WGS84.inv(*here, *there)[2]


def _after(times, moment):
    return times[times >= moment].min()


def _before(times, moment):
    return times[times < moment].max()


def _calls(f, q):
    return _at(f, f.visits, q.stop)


def _toward(f, q):
    return _runs(f, q).trip_id.isin(where(f.trips, trip_headsign=q.headsign).trip_id).sum()


def _busiest_stop(f, q):
    return only_top(f.boardings(q.day).stop_id.map(_names(f)).value_counts())


def _longest_gap(f, q):
    times = _times(f, q)
    return times[times.between(seconds(q.time), seconds(q.until))].diff().max() / 60


def _last_date(f, q):
    return (
        pd.Timestamp(max(max(f.route_dates(route), default="") for route in set(f.trips.route_id))).date().isoformat()
    )


SOLUTIONS = {
    "route-trip-count": lambda f, q: len(_runs(f, q)),
    "route-first-trip": lambda f, q: _runs(f, q).start.min(),
    "route-last-trip": lambda f, q: _runs(f, q).start.max(),
    "route-trips-in-window": lambda f, q: len(_within(_runs(f, q).start, q)),
    "route-trips-toward": _toward,
    "route-trip-duration": lambda f, q: _runs(f, q).duration.mean() / 60,
    "route-longest-trip": lambda f, q: _runs(f, q).duration.max() / 60,
    "route-service-hours": lambda f, q: _runs(f, q).duration.sum() / 3600,
    "route-service-km": lambda f, q: _kilometres(f, _runs(f, q)),
    "route-speed": lambda f, q: _kilometres(f, _runs(f, q)) * 3600 / _runs(f, q).duration.sum(),
    "route-peak-vehicles": lambda f, q: _most_at_once(_runs(f, q)),
    "route-destinations": lambda f, q: set(where(f.trips, route_id=q.route).trip_headsign.dropna()),
    "route-serves-stop": lambda f, q: q.route in set(_calls(f, q).route_id),
    "route-day-difference": lambda f, q: len(_runs(f, q)) - len(_runs(f, q, q.other_day)),
    "route-runs-on-day": lambda f, q: len(_runs(f, q)) > 0,
    "route-headway": lambda f, q: _headway(_at_busiest_stops(f, q), "time", q),
    "route-stop-count": lambda f, q: where(f.visits, route_id=q.route).stop_id.nunique(),
    "route-full-name": lambda f, q: where(f.routes, route_id=q.route).route_long_name.item(),
    "stop-first-departure": lambda f, q: _times(f, q).min(),
    "stop-last-departure": lambda f, q: _times(f, q).max(),
    "stop-last-tonight": lambda f, q: _times(f, q).max(),
    "stop-route-first": lambda f, q: _times(f, q).min(),
    "stop-route-last": lambda f, q: _times(f, q).max(),
    "stop-departure-count": lambda f, q: len(_times(f, q)),
    "stop-route-count": lambda f, q: len(_times(f, q)),
    "stop-departures-in-window": lambda f, q: len(_within(_times(f, q), q)),
    "stop-departure-after": lambda f, q: _after(_times(f, q), seconds(q.time) + 1),
    "stop-route-after": lambda f, q: _after(_times(f, q), seconds(q.time) + 1),
    "stop-departure-before": lambda f, q: _before(_times(f, q), seconds(q.time)),
    "stop-next-departure": lambda f, q: _after(_times(f, q), seconds(q.now)),
    "stop-route-next": lambda f, q: _after(_times(f, q), seconds(q.now)),
    "stop-route-headway": lambda f, q: _headway(
        _departures(f, q).loc[lambda d: _within(d.time, q).index].groupby("direction_id", dropna=False), "time", q
    ),
    "stop-routes": lambda f, q: set(_calls(f, q).route_id),
    "stop-route-total": lambda f, q: _calls(f, q).route_id.nunique(),
    "stop-busiest-route": lambda f, q: only_top(_departures(f, q).route_id.value_counts()),
    "stop-longest-wait": _longest_gap,
    "stop-served-on-day": lambda f, q: len(_times(f, q)) > 0,
    "stop-distance": _metres,
    "direct-trip-count": lambda f, q: len(_direct(f, q)),
    "direct-ride-time": lambda f, q: _direct(f, q).minutes.min(),
    "direct-routes": lambda f, q: set(_direct(f, q).route_id),
    "direct-last-trip": lambda f, q: _direct(f, q).time.max(),
    "fare": _fare,
    "network-route-count": lambda f, q: len(f.routes),
    "network-stop-count": lambda f, q: (f.stops.location_type.fillna("0") == "0").sum(),
    "network-trip-count": lambda f, q: len(_runs(f, q)),
    "network-routes-running": lambda f, q: _runs(f, q).route_id.nunique(),
    "network-busiest-route": lambda f, q: only_top(_runs(f, q).route_id.value_counts()),
    "network-quietest-route": lambda f, q: only_top(-_runs(f, q).route_id.value_counts()),
    "network-busiest-stop": _busiest_stop,
    "network-first-trip": lambda f, q: _runs(f, q).start.min(),
    "network-service-hours": lambda f, q: _runs(f, q).duration.sum() / 3600,
    "network-late-routes": lambda f, q: _runs(f, q).loc[lambda r: r.start > seconds(q.time)].route_id.nunique(),
    "network-peak-vehicles": lambda f, q: _most_at_once(_runs(f, q)),
    "network-routes-over": lambda f, q: (_runs(f, q).route_id.value_counts() > q.n).sum(),
    "feed-last-date": _last_date,
}
