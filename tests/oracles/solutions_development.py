"""Each development template, solved again in pandas. A function has its template's name and takes its parameters."""

from pandas_feed import WGS84, day, only_top, seconds, where


def route_count(f):
    return len(set(f.routes.route_id))


def route_long_name(f, route_id):
    return where(f.routes, route_id=route_id).route_long_name.item()


def route_short_name(f, route_long_name):
    return where(f.routes, route_long_name=route_long_name).route_short_name.item()


def route_color(f, route_id):
    return where(f.routes, route_id=route_id).route_color.item()


def routes_of_type(f, route_type):
    return len(where(f.routes, route_type=route_type))


def route_agency(f, route_id):
    return where(f.agency, agency_id=where(f.routes, route_id=route_id).agency_id.item()).agency_name.item()


def agency_timezone(f, agency_id):
    return where(f.agency, agency_id=agency_id).agency_timezone.item()


def agency_url(f, agency_id):
    return where(f.agency, agency_id=agency_id).agency_url.item()


def stop_ids_from_name(f, stop_name):
    return set(where(f.stops, stop_name=stop_name).stop_id)


def stop_latitude(f, stop_id):
    return f.position(stop_id)[1]


def stop_zone(f, stop_id):
    return where(f.stops, stop_id=stop_id).zone_id.item()


def zone_stop_count(f, zone_id):
    return len(where(f.stops, zone_id=zone_id))


def station_count(f):
    return len(where(f.stops, location_type=1))


def stop_parent(f, stop_id):
    return where(f.stops, stop_id=stop_id).parent_station.item()


def stops_by_wheelchair_code(f, wheelchair_boarding):
    return len(where(f.stops, wheelchair_boarding=wheelchair_boarding))


def route_bike_trips(f, route_id):
    return len(where(f.trips, route_id=route_id, bikes_allowed=1))


def route_trip_count(f, route_id):
    return len(where(f.trips, route_id=route_id))


def trip_headsign(f, trip_id):
    return where(f.trips, trip_id=trip_id).trip_headsign.item()


def trip_service(f, trip_id):
    return where(f.trips, trip_id=trip_id).service_id.item()


def route_headsigns(f, route_id):
    return set(where(f.trips, route_id=route_id).trip_headsign)


def service_route_ids(f, service_id):
    return set(where(f.trips, service_id=service_id).route_id)


def route_shape_count(f, route_id):
    return len(set(where(f.trips, route_id=route_id).shape_id))


def trip_call_count(f, trip_id):
    return len(where(f.visits, trip_id=trip_id))


def trip_stop_at_sequence(f, trip_id, stop_sequence):
    return where(f.visits, trip_id=trip_id).set_index("order").stop_id[stop_sequence]


def trip_first_stop(f, trip_id):
    return where(f.stops, stop_id=where(f.visits, trip_id=trip_id).stop_id.iloc[0]).stop_name.item()


def trip_final_arrival(f, trip_id):
    return where(f.journeys, trip_id=trip_id).end.item()


def service_end_date(f, service_id):
    return where(f.calendar, service_id=service_id).end_date.item()


def saturday_services(f):
    return set(where(f.calendar, saturday=1).service_id)


def service_removed_dates(f, service_id):
    return len(where(f.calendar_dates, service_id=service_id, exception_type=2))


def fare_price(f, fare_id):
    return float(where(f.fare_attributes, fare_id=fare_id).price.item())


def transfer_time(f, from_stop_id, to_stop_id):
    return where(f.transfers, from_stop_id=from_stop_id, to_stop_id=to_stop_id).min_transfer_time.item()


def trip_shortest_headway(f, trip_id):
    return where(f.frequencies, trip_id=trip_id).headway_secs.astype(int).min()


def services_on_date(f, date):
    return f.services(date)


def trips_on_date(f, date):
    return len(f.running(date))


def route_trips_on_date(f, date, route_id):
    return len(f.running(date, route_id=route_id))


def busiest_route(f, date):
    return only_top(f.running(date).route_id.value_counts())


def routes_lost_between_dates(f, date, other_date):
    return set(f.running(date).route_id) - set(f.running(other_date).route_id)


def route_next_service_date(f, date, route_id):
    return min(later for later in f.route_dates(route_id) if later > day(date))


def route_first_start(f, date, route_id, direction_id):
    return f.running(date, route_id=route_id, direction_id=direction_id).start.min()


def route_last_arrival(f, date, route_id):
    return f.running(date, route_id=route_id).end.max()


def stop_first_departure(f, date, stop_id):
    return f.boardings(date, stop_id=stop_id).time.min()


def stop_route_last_departure(f, date, stop_id, route_id):
    return f.boardings(date, stop_id=stop_id, route_id=route_id).time.max()


def stop_departure_count(f, date, stop_id):
    return len(f.boardings(date, stop_id=stop_id))


def stop_mean_headway(f, date, stop_id, route_id, direction_id):
    leaving = where(f.boardings(date, stop_id=stop_id, route_id=route_id), direction_id=direction_id)
    return leaving.time.sort_values().diff().mean() / 60


def route_longest_gap(f, date, route_id, direction_id):
    return f.running(date, route_id=route_id, direction_id=direction_id).start.sort_values().diff().max() / 60


def route_starts_in_window(f, date, route_id, time, later_time):
    return f.running(date, route_id=route_id).start.between(seconds(time), seconds(later_time), "left").sum()


def route_span(f, date, route_id):
    trips = f.running(date, route_id=route_id)
    return (trips.end.max() - trips.start.min()) / 3600


def trip_duration(f, trip_id):
    return where(f.journeys, trip_id=trip_id).duration.iloc[0] / 60


def route_mean_duration(f, date, route_id, direction_id):
    return f.running(date, route_id=route_id, direction_id=direction_id).duration.mean() / 60


def ride_time(f, trip_id, stop_id, to_stop_id):
    ride = where(f.rides(stop_id, to_stop_id), trip_id=trip_id)
    return (ride.arrival_to - ride.departure).item() / 60


def stop_distance(f, stop_id, to_stop_id):
    return WGS84.inv(*f.position(stop_id), *f.position(to_stop_id))[2] / 1000


def trip_distance(f, trip_id):
    return f.shape_km(trip_id)


def trip_speed(f, trip_id):
    return f.shape_km(trip_id) * 3600 / where(f.journeys, trip_id=trip_id).duration.iloc[0]


def frequency_run_count(f, date, trip_id):
    return len(f.running(date, trip_id=trip_id))


def station_departure_count(f, date, station_id):
    return len(f.boardings(date, station_id=station_id))


def station_routes(f, station_id):
    return set(where(f.visits, station_id=station_id).route_id)


def direct_routes(f, stop_id, to_stop_id):
    return set(f.rides(stop_id, to_stop_id).route_id)


def route_stop_count(f, route_id):
    return where(f.visits, route_id=route_id).stop_id.nunique()


def stop_routes_on_date(f, date, stop_id):
    return set(f.boardings(date, stop_id=stop_id).route_id)


def zone_fare(f, origin_id, destination_id):
    fares = where(f.fare_rules, origin_id=origin_id, destination_id=destination_id).fare_id
    return fares.map(f.fare_attributes.set_index("fare_id").price).astype(float).min()


def accessible_trip_share(f, date):
    return 100 * f.running(date).trip_id.isin(where(f.trips, wheelchair_accessible=1).trip_id).mean()


def route_accessible_stops(f, route_id):
    return len(set(where(f.visits, route_id=route_id).stop_id) & set(where(f.stops, wheelchair_boarding=1).stop_id))


def route_block_count(f, date, route_id):
    return len(set(f.running(date, route_id=route_id).block_id))


def route_service_hours(f, date, route_id):
    return f.running(date, route_id=route_id).duration.sum() / 3600
