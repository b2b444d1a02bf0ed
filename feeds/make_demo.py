"""Write the timetable of the demo feed: the buses, tram and ferry of Larkhaven, a town that does not exist.

This script works out the trips, stop times, frequencies and shapes. The other files in `demo/` are edited directly.
Run `python feeds/make_demo.py` after a change. A test checks that the timetable is what this script writes.
"""

import csv
import io
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path

SEED = 7
Row = Sequence[object]
Point = tuple[int, int]  # metres east and north of Central Station

DEMO = Path(__file__).with_name("demo")
OTHER_WAY = {"101": "102", "103": "104", "121": "122"}  # the platform that direction 1 uses
UNTIMED = {("2", "307")}  # the route gives no time at the stop


def read_table(table: str, key: str) -> dict[str, dict[str, str]]:
    """Return the rows of one of the demo's files by their id."""
    return {row[key]: row for row in csv.DictReader((DEMO / f"{table}.txt").read_text(encoding="utf-8").splitlines())}


STOPS, ROUTE_ROWS = read_table("stops", "stop_id"), read_table("routes", "route_id")


def every(minutes: int, first: float, end: float) -> list[int]:
    """Return minutes after midnight, from the hour `first` up to but not including the hour `end`."""
    return list(range(round(first * 60), round(end * 60), minutes))


@dataclass(frozen=True)
class Route:
    id: str
    km_per_hour: int
    stops: str
    starts: dict[str, list[int]]  # by service
    periods: dict[str, list[tuple[int, int, int]]] = field(default_factory=dict)  # from hour, to hour, minutes apart

    @property
    def is_bus(self) -> bool:
        return ROUTE_ROWS[self.id]["route_type"] == "3"


ROUTES = (
    Route("1", 21, "301 302 201 101 205 303 304", {
        "WEEKDAY": every(60, 6, 7) + every(20, 7, 9) + every(60, 9, 16) + every(30, 16, 18) + every(90, 18, 23),
        "SATURDAY": every(120, 7, 22),
        "SUNDAY": every(180, 9, 19),
    }),
    Route("2", 26, "111 202 101 306 307 401", {
        "WEEKDAY": every(90, 5.25, 22),
        "SATURDAY": every(180, 6.25, 19),
        "SUNDAY": every(240, 8.25, 17),
    }),
    Route("3", 14, "101 201 203 204 202 101", {
        "WEEKDAY": every(60, 9.5, 17),
        "SATURDAY": every(90, 10, 16),
    }),
    Route("X4", 42, "101 306 401", {"WEEKDAY": [400, 460, 1030]}),
    Route("N1", 27, "111 101 206 121", {"NIGHT": every(60, 23.75, 26)}),
    Route("T", 24, "202 103 206 121 305", {
        "WEEKDAY": [360], "SATURDAY": [420], "SUNDAY": [540],
    }, periods={
        "WEEKDAY": [(6, 9, 10), (9, 16, 15), (16, 19, 10), (19, 23, 30)],
        "SATURDAY": [(7, 23, 20)],
        "SUNDAY": [(9, 21, 30)],
    }),
    Route("F", 15, "112 402", {
        "WEEKDAY": [450, 750, 1050], "SATURDAY": [570, 930], "SUNDAY": [660], "REGATTA": [780, 1260],
    }),
)  # fmt: skip

HEADERS = {
    "trips": "route_id,service_id,trip_id,trip_headsign,direction_id,block_id,shape_id,wheelchair_accessible,"
    "bikes_allowed",
    "stop_times": "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type,drop_off_type,"
    "shape_dist_traveled,timepoint",
    "frequencies": "trip_id,start_time,end_time,headway_secs,exact_times",
    "shapes": "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence,shape_dist_traveled",
}


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}:00"


def degrees(point: Point) -> tuple[str, str]:
    """Return latitude and longitude. They lie in the Irish Sea, so that no real town can be mistaken for this one."""
    return f"{53.6 + point[1] / 111_195:.6f}", f"{-5.3 + point[0] / 65_985:.6f}"


def position(stop: str) -> Point:
    lat, lon = float(STOPS[stop]["stop_lat"]), float(STOPS[stop]["stop_lon"])
    return round((lon + 5.3) * 65_985), round((lat - 53.6) * 111_195)


def route_rows(route: Route, chance: random.Random) -> Iterator[tuple[str, Row]]:
    stops = route.stops.split()
    path = [position(stops[0])]
    for (x1, y1), (x2, y2) in pairwise(map(position, stops)):  # one bend between each two stops
        path += [((x1 + x2) // 2 + chance.randint(-90, 90), (y1 + y2) // 2 + chance.randint(-90, 90)), (x2, y2)]
    ways = [(stops, path)]
    if stops[0] != stops[-1]:
        ways.append(([OTHER_WAY.get(stop, stop) for stop in reversed(stops)], path[::-1]))
    metres = [[0, *accumulate(round(math.dist(*leg)) for leg in pairwise(points))] for _, points in ways]
    for direction, (_, points) in enumerate(ways):
        for index, point in enumerate(points):
            yield "shapes", (f"{route.id}-{direction}", *degrees(point), index + 1, metres[direction][index])

    turn = 5 * math.ceil((metres[0][-1] * 0.06 / route.km_per_hour * 1.2 + 5) / 5)  # minutes until the way back
    for service, starts in route.starts.items():
        journeys = sorted((start + way * turn, way) for start in starts for way in range(len(ways)))
        vehicles: list[tuple[int, int]] = []  # the minute at which each is free, and the direction it then faces
        for start, direction in journeys:
            trip = f"{route.id}-{service[:3]}-{direction}-{clock(start)[:5].replace(':', '')}"
            called = ways[direction][0]
            ready = (n for n, (free, facing) in enumerate(vehicles) if free <= start and facing == direction)
            vehicle = next(ready, len(vehicles))
            vehicles[vehicle : vehicle + 1] = [(start + turn, (direction + 1) % len(ways))]
            block = "" if route.periods else f"{route.id}-{service[:3]}-{chr(ord('A') + vehicle)}"
            last_place = STOPS[STOPS[called[-1]]["parent_station"] or called[-1]]
            headsign = ROUTE_ROWS[route.id]["route_long_name"] if len(ways) == 1 else last_place["stop_name"]
            wheelchair = chance.choice((1, 1, 1, 1, 2)) if route.is_bus else 1
            shape, bikes = f"{route.id}-{direction}", 2 if route.is_bus else 1
            yield "trips", (route.id, service, trip, headsign, direction, block, shape, wheelchair, bikes)
            yield from call_rows(route, trip, direction, start, called, metres[direction][::2])
            for first, end, minutes in route.periods.get(service, ()):
                shift = direction * turn
                yield "frequencies", (trip, clock(first * 60 + shift), clock(end * 60 + shift), minutes * 60, 1)


def call_rows(
    route: Route, trip: str, direction: int, start: int, stops: list[str], metres: list[int]
) -> Iterator[tuple[str, Row]]:
    in_peak = not route.periods and route.is_bus and (420 <= start < 540 or 960 <= start < 1080)
    waited = 0
    for index, stop in enumerate(stops):
        arrival = start + waited + round(metres[index] * 0.06 / route.km_per_hour * (1.15 if in_peak else 1))
        wait = int(STOPS[stop]["parent_station"] == "CEN" and 0 < index < len(stops) - 1)
        waited += wait
        timed = (route.id, stop) not in UNTIMED
        times = (clock(arrival), clock(arrival + wait)) if timed else ("", "")
        # On its way the express only picks up for the airport, and only sets down from it.
        limited = (direction, 1 - direction) if (route.id, stop) == ("X4", "306") else (0, 0)
        yield "stop_times", (trip, *times, stop, index + 1, *limited, metres[index], int(timed))


def timetable_files() -> dict[str, str]:
    """Return the text of each file that this script writes, by its name."""
    chance = random.Random(SEED)
    texts = {table: io.StringIO() for table in HEADERS}
    for table, row in (row for route in ROUTES for row in route_rows(route, chance)):
        csv.writer(texts[table], lineterminator="\n").writerow(row)
    return {f"{table}.txt": f"{HEADERS[table]}\n{text.getvalue()}" for table, text in texts.items()}


if __name__ == "__main__":
    for file_name, content in timetable_files().items():
        (DEMO / file_name).write_text(content, encoding="utf-8", newline="")
