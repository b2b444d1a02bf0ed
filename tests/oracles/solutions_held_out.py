"""Each held-out template, solved again in pandas. A function has its template's name and takes its parameters."""

from pandas_feed import WGS84, day, only_top, seconds, span, where


def route_id_from_name(f, route_long_name):
    return where(f.routes, route_long_name=route_long_name).route_id.item()


def route_type(f, route_id):
    return where(f.routes, route_id=route_id).route_type.item()


def agency_route_count(f, agency_id):
    return len(where(f.routes, agency_id=agency_id))


def stop_name(f, stop_id):
    return where(f.stops, stop_id=stop_id).stop_name.item()


def stop_longitude(f, stop_id):
    return f.position(stop_id)[0]


def northernmost_stop(f):
    return only_top(f.stops.set_index("stop_id").stop_lat.astype(float))


def station_children(f, station_id):
    return set(where(f.stops, parent_station=station_id).stop_id)


def trip_count(f):
    return len(f.trips)


def trip_route_name(f, trip_id):
    return where(f.routes, route_id=where(f.trips, trip_id=trip_id).route_id.item()).route_long_name.item()


def route_direction_trip_count(f, route_id, direction_id):
    return len(where(f.trips, route_id=route_id, direction_id=direction_id))


def shape_point_count(f, shape_id):
    return len(where(f.shapes, shape_id=shape_id))


def trip_departure_at_stop(f, trip_id, stop_id):
    return where(f.visits, trip_id=trip_id, stop_id=stop_id).departure.item()


def stop_trip_count(f, stop_id):
    return len(set(where(f.visits, stop_id=stop_id).trip_id))


def services_added_on_date(f, date):
    return set(where(f.calendar_dates, date=day(date), exception_type=1).service_id)


def dearest_fare(f, currency_type):
    return where(f.fare_attributes, currency_type=currency_type).price.astype(float).max()


def block_trip_ids(f, block_id):
    return set(where(f.trips, block_id=block_id).trip_id)


def routes_on_date(f, date):
    return f.running(date).route_id.nunique()


def route_service_days(f, route_id):
    return len(f.route_dates(route_id))


def trips_after_midnight(f, date):
    return (f.running(date).end > 86400).sum()


def route_last_trip(f, date, route_id, direction_id):
    return only_top(f.running(date, route_id=route_id, direction_id=direction_id).set_index("trip_id").start)


def stop_next_departure(f, date, stop_id, time):
    return min(leaves for leaves in f.boardings(date, stop_id=stop_id).time if leaves >= seconds(time))


def stop_departures_in_window(f, date, stop_id, time, later_time):
    return f.boardings(date, stop_id=stop_id).time.between(seconds(time), seconds(later_time), "left").sum()


def busiest_hour(f, date):
    return only_top((f.running(date).start // 3600).value_counts())


def stop_span(f, date, stop_id):
    return span(f.boardings(date, stop_id=stop_id).time) / 60


def route_longest_duration(f, date, route_id):
    return f.running(date, route_id=route_id).duration.max() / 60


def nearest_stop(f, stop_id):
    here = f.position(stop_id)
    others = f.stops[(f.stops.location_type.fillna("0") == "0") & (f.stops.stop_id != stop_id)]
    return min(others.itertuples(), key=lambda to: WGS84.inv(*here, float(to.stop_lon), float(to.stop_lat))[2]).stop_id


def frequency_headway_at_time(f, trip_id, time):
    periods = where(f.frequencies, trip_id=trip_id)
    now = (periods.start_time.map(seconds) <= seconds(time)) & (periods.end_time.map(seconds) > seconds(time))
    return int(periods[now].headway_secs.item()) / 60


def busiest_stop(f, date):
    return only_top(f.boardings(date).stop_id.value_counts())


def direct_trip_count(f, date, stop_id, to_stop_id):
    rides = f.rides(stop_id, to_stop_id)
    return f.running(date).trip_id.isin(rides[rides.boards & rides.alights_to].trip_id).sum()


def route_fare(f, route_id):
    fares = where(f.fare_rules, route_id=route_id).fare_id
    return fares.map(f.fare_attributes.set_index("fare_id").price).astype(float).max()


def block_span(f, date, block_id):
    trips = f.running(date, block_id=block_id)
    return (trips.end.max() - trips.start.min()) / 60


def trips_under_way(f, date, time):
    trips = f.running(date)
    return ((trips.start <= seconds(time)) & (trips.end > seconds(time))).sum()
