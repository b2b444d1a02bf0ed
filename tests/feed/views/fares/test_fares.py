"""Fares on tiny feeds, each with its known value. Route 1 goes from A to B, and route 2 goes on to C."""

import pytest
from small_feeds import rows, small_feed, timetable

FARES = "fare_id,price,currency_type,payment_method,transfers,agency_id,transfer_duration"
NETWORK = {
    "agency": "agency_id,agency_name,agency_url,agency_timezone|a,Bus,https://a.example,UTC|b,Ferry,https://b.example,UTC",
    "routes": "route_id,agency_id,route_short_name,route_type,network_id|1,a,1,3,n|2,a,2,3,n|3,b,3,4,sea",
    "trips": "route_id,service_id,trip_id|1,s,t|2,s,u",
    "stop_times": timetable(t="A 08:00, B 08:20", u="B 08:30, C 09:00"),
}
ZONES = {
    "stop_areas": "area_id,stop_id|x,A|y,B|z,C",
    "fare_products": "fare_product_id,amount,currency|near,2,USD|far,3,USD",
    "fare_leg_rules": "network_id,from_area_id,to_area_id,fare_product_id|n,x,y,near|n,y,z,near|n,x,z,far",
}
JOIN = {"fare_leg_join_rules": "from_network_id,to_network_id|n,n"}


def fares(folder, ends, columns, **tables):
    return rows(small_feed(folder, **NETWORK, **tables), f"SELECT {columns} FROM fares_between({ends})")


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        pytest.param({"fare_attributes": f"{FARES}|bus,2,USD,0,,a,|ferry,0.5,USD,0,,b,"}, (2, 1), id="another agency"),
        pytest.param({"fare_attributes": f"{FARES}|single,2,USD,0,0,,"}, (4, 2), id="no transfers"),
        pytest.param({"fare_attributes": f"{FARES}|short,2,USD,0,,,1200"}, (4, 2), id="expired"),
        pytest.param({"fare_attributes": f"{FARES}|short,2,USD,0,,,1200|hour,3,USD,0,1,,3600"}, (3, 1), id="in time"),
        pytest.param(ZONES, (4, 2), id="two fare legs"),
        pytest.param(ZONES | JOIN, (3, 1), id="joined legs"),
        pytest.param(ZONES | JOIN | {"fare_attributes": f"{FARES}|old,1,USD,0,,,"}, (3, 1), id="v2 before v1"),
    ],
)
def test_the_fare_of_a_journey_with_a_change(tmp_path, tables, expected):
    assert fares(tmp_path, "'Alder', 'Cedar'", "price, tickets", **tables) == [expected]


@pytest.mark.parametrize(
    ("tables", "ordinary"),
    [
        (
            {
                "rider_categories": "rider_category_id,rider_category_name,is_default_fare_category"
                "|c,Child,0|g,Adult,1",
                "fare_products": "fare_product_id,rider_category_id,amount,currency|f,c,0,USD|f,g,2.50,USD",
                "fare_leg_rules": "network_id,fare_product_id|n,f",
            },
            "Adult",
        ),
        (
            {
                "rider_categories": "rider_category_id,rider_category_description|c,Child",
                "fare_attributes": f"{FARES}|f,2.50,USD,0,,a,",
                "fare_rider_categories": "fare_id,rider_category_id,price|f,c,0",
            },
            "Standard",
        ),
    ],
)
def test_the_default_rider_comes_first_and_each_row_is_labelled(tmp_path, tables, ordinary):
    feed, columns = small_feed(tmp_path, **NETWORK, **tables), "rider_category, price, is_default_category"
    expected = [(ordinary, 2.5, True), ("Child", 0, False)]
    assert rows(feed, f"SELECT {columns} FROM fares_between('Alder', 'Birch')") == expected
    listed = rows(feed, f"SELECT route_id, {columns} FROM fare_prices ORDER BY route_id, price DESC")
    assert listed == [(route, *row) for route in "12" for row in expected]


@pytest.mark.parametrize(
    ("ends", "reason"),
    [
        ("'Alder', 'Cedar'", "No fare rule of the feed fits the journey by 1, 2."),
        ("'Cedar', 'Alder'", "No journey by transit was found between these places, so there is no fare."),
    ],
)
def test_a_missing_fare_has_a_reason(tmp_path, ends, reason):
    tables = {"fare_attributes": f"{FARES}|f,2,USD,0,,,", "fare_rules": "fare_id,route_id|f,1"}
    assert fares(tmp_path, ends, "price, note", **tables) == [(None, reason)]
