"""A feed in plain pandas, read from its zip with none of gtfsbench's code: the second opinion on references."""

import io
import zipfile
from functools import cached_property
from pathlib import PurePosixPath

import pandas as pd
from pyproj import Geod

WGS84 = Geod(ellps="WGS84")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_OPTIONAL = {
    "stops": ["location_type", "parent_station"],
    "trips": ["direction_id", "block_id"],
    "stop_times": ["pickup_type", "drop_off_type"],
    "calendar": ["service_id", "start_date", "end_date", *WEEKDAYS],
    "calendar_dates": ["service_id", "date", "exception_type"],
    "frequencies": ["trip_id", "start_time", "end_time", "headway_secs"],
}


def seconds(clock):
    if ":" not in clock:
        return float(clock)
    hours, minutes, rest = map(int, clock.split(":"))
    return hours * 3600 + minutes * 60 + rest


def _seconds(column):
    return column.map({clock: seconds(clock) for clock in column.dropna().unique()}).astype(float)


def day(date):
    return str(date).replace("-", "")


def where(table, **values):
    """The rows with these values. Every cell is text."""
    for column, value in values.items():
        table = table[table[column] == str(value)]
    return table


class PandasFeed:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self._files = {PurePosixPath(name).stem: archive.read(name) for name in archive.namelist()}

    def __getattr__(self, name):
        table = pd.DataFrame()
        if name in self._files:
            try:
                text = self._files[name].decode("utf-8-sig")
            except UnicodeDecodeError:
                text = self._files[name].decode("cp1252")
            table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, index_col=False)
            table = table.rename(columns=str.strip).apply(lambda column: column.str.strip()).replace("", None)
        for column in _OPTIONAL.get(name, ()):
            if column not in table:
                table[column] = pd.Series(dtype=str)
        for column in {"date", "start_date", "end_date"}.intersection(table):
            table[column] = table[column].str.replace("-", "")
        setattr(self, name, table.drop_duplicates())
        return getattr(self, name)

    def services(self, date):
        date, calendar = day(date), self.calendar
        weekday = WEEKDAYS[pd.Timestamp(date).weekday()]
        regular = calendar[(calendar.start_date <= date) & (calendar.end_date >= date) & (calendar[weekday] == "1")]
        added, removed = (where(self.calendar_dates, date=date, exception_type=kind) for kind in (1, 2))
        return {*regular.service_id, *added.service_id} - {*removed.service_id}

    def route_dates(self, route_id):
        dates = set()
        for service_id in set(where(self.trips, route_id=route_id).service_id):
            own = set(where(self.calendar_dates, service_id=service_id, exception_type=1).date)
            for _, row in where(self.calendar, service_id=service_id).iterrows():
                span = pd.date_range(row.start_date, row.end_date)
                own |= set(
                    span[span.day_of_week.isin([n for n in range(7) if row[WEEKDAYS[n]] == "1"])].strftime("%Y%m%d")
                )
            dates |= own - set(where(self.calendar_dates, service_id=service_id, exception_type=2).date)
        return dates

    @cached_property
    def visits(self):
        """Stop times in the order of travel, with their route and station, and clocks that never run backwards."""
        times = self.stop_times
        visits = times[["trip_id", "stop_id"]].assign(
            order=times.stop_sequence.astype(int),
            arrival=_seconds(times.arrival_time),
            departure=_seconds(times.departure_time),
            boards=times.pickup_type != "1",
            alights=times.drop_off_type != "1",
        )
        visits = visits.sort_values(["trip_id", "order"])
        trip = visits.trip_id
        wrapped = (visits.departure.groupby(trip).ffill().groupby(trip).diff() < -43200).groupby(trip).cumsum()
        visits[["arrival", "departure"]] = visits[["arrival", "departure"]].add(86400 * wrapped, axis=0)
        visits["first"], visits["last"] = trip != trip.shift(), trip != trip.shift(-1)
        visits["station_id"] = visits.stop_id.map(self.stops.set_index("stop_id").parent_station)
        return visits.merge(self.trips[["trip_id", "route_id"]], how="left")

    @cached_property
    def journeys(self):
        """A row for each trip, or for each run of a frequency-based one, with its `start` and `end`."""
        visits = self.visits
        trips = self.trips[["trip_id", "route_id", "service_id", "direction_id", "block_id"]]
        trips = trips.merge(visits.loc[visits["first"], ["trip_id", "departure"]], how="left")
        trips = trips.merge(visits.loc[visits["last"], ["trip_id", "arrival"]], how="left")
        starts = [
            (row.trip_id, start)
            for row in self.frequencies.itertuples()
            for start in range(seconds(row.start_time), seconds(row.end_time), int(row.headway_secs))
        ]
        trips = trips.merge(pd.DataFrame(starts, columns=["trip_id", "start"]).astype({"trip_id": str}), how="left")
        trips["start"] = trips.start.astype(float).fillna(trips.departure)
        trips["offset"] = (trips.start - trips.departure).fillna(0)
        trips["end"] = trips.arrival + trips.offset
        trips["duration"] = trips.end - trips.start
        return trips.drop(columns=["departure", "arrival"])

    def running(self, date, **values):
        journeys = where(self.journeys, **values)
        return journeys[journeys.service_id.isin(self.services(date))]

    def boardings(self, date, **values):
        """Departures on a date, each with its `time`."""
        visits = where(self.visits, **values)
        visits = visits[visits.boards & ~visits["last"]].merge(self.running(date), on=["trip_id", "route_id"])
        return visits.assign(time=visits.departure + visits.offset)

    def rides(self, stop_id, to_stop_id):
        """Pairs of visits by one trip, the columns of the later one ending in `_to`."""
        here, there = where(self.visits, stop_id=stop_id), where(self.visits, stop_id=to_stop_id)
        pairs = here.merge(there, on=["trip_id", "route_id"], suffixes=("", "_to"))
        return pairs[pairs.order < pairs.order_to]

    def position(self, stop_id):
        stop = where(self.stops, stop_id=stop_id)
        return float(stop.stop_lon.item()), float(stop.stop_lat.item())

    def shape_km(self, trip_id):
        points = where(self.shapes, shape_id=where(self.trips, trip_id=trip_id).shape_id.item())
        points = points.sort_values("shape_pt_sequence", key=lambda column: column.astype(int))
        return WGS84.line_length(points.shape_pt_lon.astype(float), points.shape_pt_lat.astype(float)) / 1000


def only_top(values):
    """The label of the greatest value, which must not be shared."""
    return values.index[values == values.max()].item()


def span(times):
    return times.max() - times.min()
