import duckdb
import pytest

from gtfsbench.feed.loading.distance_unit import METRES, infer_units


def infer(calls, shapes):
    """Five stops 1,112 m apart on a meridian, each step of which the two tables claim to be this long."""
    connection, notices = duckdb.connect(), []
    connection.execute(f"""
        CREATE TABLE stops AS SELECT i AS stop_id, 60 + i / 100 AS stop_lat, 10 AS stop_lon FROM range(5) t(i);
        CREATE TABLE stop_times AS
            SELECT 't' AS trip_id, stop_id, stop_id AS stop_sequence, stop_id * {calls} AS shape_dist_traveled
            FROM stops;
        CREATE TABLE shapes AS
            SELECT 's' AS shape_id, stop_id AS shape_pt_sequence, stop_lat AS shape_pt_lat, stop_lon AS shape_pt_lon,
                stop_id * {shapes} AS shape_dist_traveled FROM stops;
    """)
    return infer_units(connection, notices), len(notices)


@pytest.mark.parametrize("unit", METRES)
def test_each_unit_is_told_from_shapes_or_from_stops_on_a_winding_road(unit):
    step = 1112 / METRES[unit]
    assert infer("NULL", step) == infer(1.5 * step, "NULL") == ({"distance_unit": unit}, 0)


def test_shapes_settle_miles_on_a_road_so_winding_that_they_pass_for_kilometres():
    assert infer(1.7 * 0.691, 0.691) == ({"distance_unit": "mi"}, 0)


def test_no_unit_is_made_up():
    assert infer("NULL", "NULL") == ({}, 0)
    assert infer(50, 50) == ({}, 1)
    assert infer(50, 1112) == ({"shapes_distance_unit": "m"}, 1)
    assert infer(1.112, 1112) == ({"distance_unit": "km", "shapes_distance_unit": "m"}, 1)
