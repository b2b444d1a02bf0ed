"""Report the defects that `5_defects.sql` finds in a feed's trips."""

from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

DEFECTS = {
    "repeat": (
        "trips.txt: a run repeats the route, stops and times of another on its date in {trips}. Such runs are "
        "marked is_repeat, and left out of headways and lists of departures. Totals leave out exact copies "
        "(is_duplicate), unless a block of their own shows that they are a second vehicle."
    ),
    "empty": (
        "stop_times.txt: nobody may board {trips}. Such runs are left out of totals, and counted apart as empty_runs."
    ),
    "goes_back": (
        "stop_times.txt: a time is earlier than the one before it in {trips}. A ride that would arrive before it "
        "leaves is left out of journeys and direct trips."
    ),
    "unordered": (
        "stop_times.txt: stop_sequence is blank or repeated in {trips}. The views order those calls by time, or else "
        "as they stand in the file, and number the trip's calls from 1."
    ),
    "near_repeat": (
        "trips.txt: a run starts and ends with another of its route, at the same stops and times, in {trips}. Their "
        "calls between differ, so both are kept, but they count once in a route's headways. One may be a duplicate "
        "from an older timetable."
    ),
    "wrapped": (
        "stop_times.txt: the clock wraps at midnight in {trips}. The views add 24 hours after the jump; "
        "the table is as published."
    ),
    "estimated": (
        "stop_times.txt: times are blank in {trips}. The views estimate them by distance and mark them is_estimated."
    ),
    "untimed": (
        "stop_times.txt: the first or last time is blank in {trips}. Such calls have no time in the views, "
        "and are not departures. The trip's duration leaves them out, and it has no speed."
    ),
    "flexible": "stop_times.txt: there are pickup windows in place of times in {trips}. Such calls are not departures.",
    "backward": (
        "stop_times.txt: the last time is before the first in {trips}. A trip that runs backwards has no end or "
        "duration in the views, and adds nothing to service hours."
    ),
    "bad_frequency": (
        "frequencies.txt: a period has no length or no headway for {trips}. The views ignore it, and a trip with "
        "no other period runs once, at its times in stop_times.txt."
    ),
    "no_position": (
        "stops.txt: a stop is at 0,0 or has no usable coordinates in {trips}. The views measure no distance to it, "
        "and space the blank times around it evenly."
    ),
    "other_timezone": (
        "stops.txt: a stop is in another time zone than the agency in {trips}. Times are the agency's; "
        "local_clock in departures is the stop's."
    ),
    "no_distance": "The distance cannot be known for {trips}. It is null in the views, and adds nothing to sums.",
    "corrected_distance": (
        "shape_dist_traveled restarts or has another unit, or it or the shape does not fit the stops, in {trips}. "
        "The views correct the distance; trip_lengths.measured_by says how."
    ),
    "impossible_speed": (
        "The mean speed is impossible for the mode in {trips}: too high, or under 1 km/h. "
        "A time or a stop's position is likely to be wrong."
    ),
}


@dataclass(frozen=True)
class Defect:
    """One kind of defect, and the trips that have it."""

    kind: str
    trips: int
    trip_ids: tuple[str, ...] = field(repr=False)
    notice: str


def find_defects(connection: DuckDBPyConnection, *, measure: bool = True) -> list[Defect]:
    """Return each kind of defect that trips have. Without `measure`, skip those that need each trip's length."""
    view = "derived.defects" if measure else "derived.load_defects"
    found = dict(connection.execute(f"SELECT defect, list_sort(list(trip_id)) FROM {view} GROUP BY ALL").fetchall())
    defects = []
    for kind, words in DEFECTS.items():
        if ids := found.get(kind):
            trips = f"{len(ids):,} trips, such as {ids[0][:60]}" if len(ids) > 1 else f"trip {ids[0][:60]}"
            defects.append(Defect(kind, len(ids), tuple(ids), words.format(trips=trips)))
    return defects
