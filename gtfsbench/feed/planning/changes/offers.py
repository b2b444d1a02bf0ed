"""Write out a feed's fares, of Fares v1 and v2, as offers in words that can be compared with another feed's."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import product
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from gtfsbench.feed.planning.tables import Row, query
from gtfsbench.feed.spec import TABLES

OTHER_RIDES = "rides that the two feeds do not share"
# For each kind of group: whether it holds stops or routes, and a query for each group's id and members.
GROUPS = {
    "zone": ("stop", "SELECT zone_id, stop_id FROM derived.places WHERE zone_id IS NOT NULL"),
    "area": (
        "stop",
        """SELECT area_id, stop_id FROM stop_areas
        UNION SELECT area_id, p.stop_id FROM stop_areas a JOIN derived.places p ON a.stop_id = p.place_id""",
    ),
    "network": ("route", "SELECT network_id, route_id FROM derived.route_networks"),
    "agency": ("route", "SELECT agency_id, route_id FROM derived.routes"),
}
_TIMEFRAMES = """
    SELECT timeframe_group_id, string_agg(DISTINCT hours, ' and ' ORDER BY hours) FROM (
        SELECT timeframe_group_id, concat_ws(' ', array_to_string(list_where(
            ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'],
            [flag IS NOT DISTINCT FROM 1 FOR flag IN [monday, tuesday, wednesday, thursday, friday, saturday, sunday]]
        ), ' '), coalesce(start_time, '00:00:00') || '-' || coalesce(end_time, '24:00:00')) AS hours
        FROM timeframes LEFT JOIN calendar USING (service_id)
    ) GROUP BY ALL"""
# A row for each rule and price. The view `fare_prices` will not do: it has no zones, areas, timeframes or transfer
# conditions, and it leaves out Fares v1 where there is v2, although either may have changed.
_RULES = """
    SELECT *, fare_id AS fare, currency_type AS currency, 'fare_attributes' AS source, transfer_duration AS seconds
    FROM (SELECT * EXCLUDE (price) FROM standard.fare_attributes) JOIN (
        SELECT fare_id, NULL AS rider, price FROM standard.fare_attributes UNION
        SELECT fare_id, coalesce(rider_category_description, rider_category_id), try_cast(price AS DOUBLE)
        FROM standard.fare_rider_categories LEFT JOIN standard.rider_categories USING (rider_category_id)
    ) USING (fare_id) LEFT JOIN (
        SELECT fare_id, route_id, origin_id, destination_id, list_distinct(list(contains_id)) AS zones
        FROM standard.fare_rules GROUP BY ALL
    ) USING (fare_id)
    UNION ALL BY NAME
    SELECT r.*, coalesce(fare_product_name, fare_product_id, 'transfer') AS fare, currency, duration_limit AS seconds,
        if(fare_product_id IS NULL, 0, amount) AS price, fare_media_name, fare_media_type,
        rider_category_name || if(is_default_fare_category = 1, ' (default)', '') AS rider,
        concat_ws(', ', fare_product_name, 'priority ' || nullif(rule_priority, 0),
            'up to ' || nullif(transfer_count, -1) || ' transfer(s)',
            if(source = 'fare_leg_join_rules', 'both legs are priced as one', NULL)) AS conditions
    FROM (
        SELECT *, 'fare_leg_rules' AS source FROM standard.fare_leg_rules UNION ALL BY NAME
        SELECT *, 'fare_transfer_rules' AS source FROM standard.fare_transfer_rules UNION ALL BY NAME
        SELECT *, 'fare_leg_join_rules' AS source FROM standard.fare_leg_join_rules
    ) r FULL JOIN standard.fare_products USING (fare_product_id)
    LEFT JOIN standard.rider_categories USING (rider_category_id) LEFT JOIN standard.fare_media USING (fare_media_id)"""
# The columns that limit a rule, each with a preposition and the kind of thing whose id it holds.
_LIMITS = {
    "agency_id": ("with agency", "agency"),
    "route_id": ("on", "route"),
    "origin_id": ("from zone", "zone"),
    "destination_id": ("to zone", "zone"),
    "network_id": ("on network", "network"),
    "from_timeframe_group_id": ("leaving", "timeframe"),
    "to_timeframe_group_id": ("arriving", "timeframe"),
    **{
        f"{end}_{kind.replace(' ', '_')}_id": (f"{end} {kind}", kind)
        for end, kind in product(("from", "to"), ("area", "leg group", "network", "stop"))
    },
}
_SUBJECTS = {"fare_transfer_rules": "a transfer", "fare_leg_join_rules": "a transfer", None: "a ticket or pass sold"}


class Offer(NamedTuple):
    """What one kind of rider pays for one kind of ride."""

    scope: str
    rider: str
    price: float | None
    terms: str  # the price and its conditions
    fare: str


class FareTables:
    """One feed's fare tables. `stops` and `routes` name, by this feed's ids, those that both feeds serve.

    Add the names of the groups in `members` to `words` before you read the offers.
    """

    def __init__(self, connection: DuckDBPyConnection, stops: Mapping[str, str], routes: Mapping[str, str]) -> None:
        self._rules = query(connection, _RULES).records()
        self.words = {"stop": stops, "route": routes, "timeframe": dict(connection.sql(_TIMEFRAMES).fetchall())}
        self.used: set[str] = set()  # the kinds of group that a rule names
        self.members: dict[str, dict[str, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
        for kind, (holds, sql) in GROUPS.items():
            for group, member in connection.sql(sql).fetchall():
                if group and member in self.words[holds]:
                    self.members[kind][group].add(self.words[holds][member])

    def find_leg_groups(self) -> None:
        """Add the leg groups to `members`. They consist of legs, so areas and networks must have their names first."""
        for rule in self._rules:
            if rule["leg_group_id"] and (leg := self._scope(rule)) != OTHER_RIDES:
                self.members["leg group"][rule["leg_group_id"]].update((leg, (leg, rule["fare_product_id"])))

    def offers(self) -> set[Offer]:
        return {Offer(self._scope(row), _rider(row), row["price"], _terms(row), row["fare"]) for row in self._rules}

    def _scope(self, rule: Row) -> str:
        """Describe the rides to which a rule applies."""
        limits = [(word, kind, rule[name]) for name, (word, kind) in _LIMITS.items() if rule[name]]
        limits = [limit for limit in limits if limit[1] != "agency" or len(self.members["agency"]) > 1]
        zones = sorted(rule["zones"] or (), key=lambda zone: self.words["zone"].get(zone, ""))
        limits += [("through zone", "zone", zone) for zone in zones]
        self.used.update(kind for _, kind, _ in limits)
        if any(key not in self.words[kind] for _, kind, key in limits):
            return OTHER_RIDES
        where = " ".join(f"{word} {self.words[kind][key]}" for word, kind, key in limits)
        return f"{_SUBJECTS.get(rule['source'], 'rides')} {where or 'anywhere'}"


def _rider(rule: Row) -> str:
    """Name the rider category and the medium of a rule's price."""
    media = TABLES["fare_media"].fields["fare_media_type"].values
    medium = rule["fare_media_name"] or media.get(rule["fare_media_type"])
    return ", ".join(filter(None, (rule["rider"], medium)))


def _terms(rule: Row) -> str:
    """Describe a rule's price and conditions."""
    amount = rule["price"]
    price = "no price" if amount is None else f"{amount:,.2f}" if amount == round(amount, 2) else amount
    fields = TABLES[rule["source"] or "fare_products"].fields.values()
    meanings = (
        field.values.get(rule[field.name]) or str(field.empty or "") for field in fields if field.type == "enum"
    )
    within = rule["seconds"] and f"within {rule['seconds'] / 60:g} min"
    return ", ".join(filter(None, (f"{price} {rule['currency'] or ''}".strip(), rule["conditions"], *meanings, within)))
