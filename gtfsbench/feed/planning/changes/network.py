"""Changes to routes, stops and their accessibility."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from gtfsbench.feed.planning.changes.matching import MOVED_METRES, Route, Stop, metres_apart
from gtfsbench.feed.planning.changes.versions import Version, Versions
from gtfsbench.feed.planning.tables import Row, Sheet

_ROUTE_COLUMNS = "change route route_id old_route old_route_id stops_added stops_removed"
_STOP_COLUMNS = "change stop_name stop_id old_stop_name old_stop_id moved_m stop_lat stop_lon"
_ACCESS = {(True, True): "boarding and alighting", (True, False): "boarding only", (False, True): "alighting only"}
_CODES = {1: "yes", 2: "no", 0: "not stated"}
_TRIP_FEATURES = {"wheelchair_accessible": "wheelchairs on board", "bikes_allowed": "bicycles on board"}


def route_changes(versions: Versions, *, one_day: bool) -> Sheet:
    """List the routes that were added, removed or renamed, or that have another mode or other stops."""
    added, removed = ("newly running", "not running") if one_day else ("added", "removed")
    records: list[Row] = []
    for a, b in versions.route_pairs:
        if a and b:
            records += _route_change(versions, a, b)
        elif route := a or b:
            records.append({"change": added if b else removed, "route": route.name, "route_id": route.route_id})
    return Sheet.of(_ROUTE_COLUMNS, records)


def _route_change(versions: Versions, a: Route, b: Route) -> Iterator[Row]:
    old_stops, new_stops = {versions.old.stops[key] for key in a.stops}, {versions.new.stops[key] for key in b.stops}
    gained = new_stops - {versions.stops.get(stop) for stop in old_stops}
    lost = {stop for stop in old_stops if versions.stops.get(stop) not in new_stops}
    changes = {
        "renamed": (a.short_name, a.long_name) != (b.short_name, b.long_name) and a.name != b.name,
        f"now {b.mode}": a.mode != b.mode,
        "stops changed": gained or lost,
    }
    if change := ", ".join(name for name, holds in changes.items() if holds):
        names = {"route": b.name, "route_id": b.route_id, "old_route": a.name, "old_route_id": a.route_id}
        yield {"change": change, **names, "stops_added": _listed(gained), "stops_removed": _listed(lost)}


def _listed(stops: Iterable[Stop]) -> str | None:
    return "; ".join(sorted({stop.name for stop in stops})) or None


def stop_changes(versions: Versions) -> Sheet:
    """List the changes to stops where riders may board or alight in either feed."""

    def record(change: str, stop: Stop) -> Row:
        names = {"change": change, "stop_name": stop.name, "stop_id": stop.stop_id}
        return {**names, "stop_lat": stop.lat, "stop_lon": stop.lon}

    old, new, remaining = versions.old.access, versions.new.access, set(versions.stops.values())
    records = [record("added", b) for b in new if b not in remaining]
    records += [record("removed", a) for a in old if a not in versions.stops]
    for a, b in versions.stops.items():
        metres = metres_apart(a, b) or 0
        renamed = a.folded_name != b.folded_name
        changes = {
            "moved": metres > MOVED_METRES,
            "renamed": renamed,
            f"station now {b.station}": not renamed and a.station and b.station and a.station != b.station,
            "newly served": a not in old,
            "no longer served": b not in new,
        }
        if a in old and b in new:
            changes[f"now {_ACCESS[new[b]]}"] = old[a] != new[b]
        if (a in old or b in new) and (change := ", ".join(name for name, holds in changes.items() if holds)):
            moved = round(metres) if changes["moved"] else None
            records.append(record(change, b) | {"old_stop_name": a.name, "old_stop_id": a.stop_id, "moved_m": moved})
    return Sheet.of(_STOP_COLUMNS, sorted(records, key=lambda row: (row["change"], row["stop_name"], row["stop_id"])))


def accessibility_changes(versions: Versions) -> Sheet:
    """List the stops whose wheelchair access changed, and the routes that take wheelchairs or bicycles differently."""
    rows = [
        ("wheelchair boarding", "stop", b.name, b.stop_id, _CODES.get(a.wheelchair_code), _CODES.get(b.wheelchair_code))
        for a, b in sorted(versions.stops.items(), key=lambda pair: (pair[1].name, pair[1].stop_id))
        if a.wheelchair_code != b.wheelchair_code and b in versions.new.access
    ]
    for column, feature in _TRIP_FEATURES.items():
        old_codes, new_codes = (_trip_codes(version, column) for version in (versions.old, versions.new))
        for a, b in versions.route_pairs:
            if a and b and _codes_differ(old := old_codes[a], new := new_codes[b]):
                rows.append((feature, "route", b.name, b.route_id, _codes_text(old), _codes_text(new)))
    return Sheet(("feature", "kind", "name", "id", "old", "new"), rows)


_TripCodes = dict[int | None, Counter[int]]  # the codes of the trips with the same times; under None, of all trips


def _trip_codes(version: Version, column: str) -> dict[Route, _TripCodes]:
    routes = {route_id: route for route in version.routes for route_id in route.route_ids}
    codes: dict[Route, _TripCodes] = defaultdict(lambda: defaultdict(Counter))
    query = f"SELECT route_id, hash(start_seconds, ride), {column} FROM running LEFT JOIN rides USING (trip_id)"
    for route_id, times, code in version.connection.sql(query).fetchall():
        if route := routes.get(route_id):
            codes[route][times][code] += 1
            codes[route][None][code] += 1
    return codes


def _codes_differ(old: _TripCodes, new: _TripCodes) -> bool:
    """Tell whether a code is new to the route or took another's place. More or fewer trips alone are no change."""
    replaced = any(old[times] - new[times] and new[times] - old[times] for times in old.keys() & new.keys())
    return replaced or bool(new[None].keys() - old[None].keys())


def _codes_text(codes: _TripCodes) -> str:
    counts = {word: codes[None][code] for code, word in _CODES.items() if codes[None][code]}
    shares = ", ".join(f"{word} on {count:,}" for word, count in counts.items())
    return f"{shares} of {codes[None].total():,} trips" if len(counts) > 1 else next(iter(counts), "not stated")
