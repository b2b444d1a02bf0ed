"""Write out a feed's fares, of Fares v1 and v2, as offers in words that can be compared with another feed's."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from gtfsbench.feed.planning.tables import Record, query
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
    "network": (
        "route",
        "SELECT network_id, route_id FROM routes UNION SELECT network_id, route_id FROM route_networks",
    ),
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
        self._connection = connection
        self._published = {name for (name,) in connection.sql("SELECT name FROM meta.files").fetchall()}
        self.words = {"stop": stops, "route": routes, "timeframe": dict(connection.sql(_TIMEFRAMES).fetchall())}
        self.used: set[str] = set()  # the kinds of group that a rule names
        self.members: dict[str, dict[str, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
        for kind, (holds, sql) in GROUPS.items():
            for group, member in connection.sql(sql).fetchall():
                if group and member in self.words[holds]:
                    self.members[kind][group].add(self.words[holds][member])

    def find_leg_groups(self) -> None:
        """Add the leg groups to `members`. They consist of legs, so areas and networks must have their names first."""
        for rule in self._rows("fare_leg_rules"):
            if rule["leg_group_id"] and (leg := self._leg(rule)) != OTHER_RIDES:
                self.members["leg group"][rule["leg_group_id"]].update((leg, (leg, rule["fare_product_id"])))

    def offers(self) -> set[Offer]:
        return {*self._v1_offers(), *self._v2_offers()}

    def _v1_offers(self) -> Iterator[Offer]:
        rules: dict[str, dict[tuple[str | None, ...], set[str]]] = defaultdict(lambda: defaultdict(set))
        for rule in self._rows("fare_rules"):
            ends = rule["route_id"], rule["origin_id"], rule["destination_id"]
            rules[rule["fare_id"]][ends].add(rule["contains_id"])
        # Rider categories are a common extension of v1, so their columns may be missing.
        riders = {
            row["rider_category_id"]: row.get("rider_category_description") for row in self._rows("rider_categories")
        }
        reduced = defaultdict(list)
        for row in self._rows("fare_rider_categories"):
            category = row.get("rider_category_id")
            reduced[row.get("fare_id")].append((riders.get(category) or f"category {category}", row.get("price")))
        for fare in self._rows("fare_attributes"):
            key, agency = fare["fare_id"], fare["agency_id"] if len(self.members["agency"]) > 1 else None
            transfers, payment = _meanings("fare_attributes", fare, "transfers", "payment_method")
            conditions = [transfers, _within(fare["transfer_duration"]), payment]
            for (route, origin, destination), zones in (rules[key] or {(None, None, None): set()}).items():
                in_order = sorted(zones, key=lambda zone: self.words["zone"].get(zone, ""))
                scope = self._scope(
                    ("with agency", "agency", agency),
                    ("on", "route", route),
                    ("from zone", "zone", origin),
                    ("to zone", "zone", destination),
                    *(("through zone", "zone", zone) for zone in in_order),
                )
                for rider, price in (("", fare["price"]), *reduced[key]):
                    yield _offer(scope, rider, key, price, fare["currency_type"], conditions)

    def _v2_offers(self) -> Iterator[Offer]:
        uses = defaultdict(list)
        for product_id, scope, conditions in self._v2_rules():
            uses[product_id].append((scope, conditions))
        yield from (_offer(scope, "", "transfer", 0, None, conditions) for scope, conditions in uses[None])
        riders = {
            row[
                "rider_category_id"
            ]: f"{row['rider_category_name']}{' (default)' * (row['is_default_fare_category'] == 1)}"
            for row in self._rows("rider_categories")
        }
        media = {
            row["fare_media_id"]: row["fare_media_name"] or _meanings("fare_media", row, "fare_media_type")[0]
            for row in self._rows("fare_media")
        }
        for product in self._rows("fare_products"):
            key, name = product["fare_product_id"], product["fare_product_name"]
            rider = ", ".join(
                filter(None, (riders.get(product["rider_category_id"]), media.get(product["fare_media_id"])))
            )
            for scope, conditions in uses.get(key, [("no particular ride", [])]):
                yield _offer(scope, rider, name or key, product["amount"], product["currency"], [name, *conditions])

    def _v2_rules(self) -> Iterator[tuple[str | None, str, list[str | None]]]:
        """Yield each rule's product, scope and conditions."""
        for rule in self._rows("fare_leg_rules"):
            priority = rule["rule_priority"]
            yield rule["fare_product_id"], self._leg(rule), [priority and f"priority {priority}"]
        for rule in self._rows("fare_transfer_rules"):
            ends = ((f"{end} leg group", "leg group", rule[f"{end}_leg_group_id"]) for end in ("from", "to"))
            count = f"up to {rule['transfer_count']} transfer(s)" if (rule["transfer_count"] or 0) > 0 else None
            meanings = _meanings("fare_transfer_rules", rule, "duration_limit_type", "fare_transfer_type")
            conditions = [count, _within(rule["duration_limit"]), *meanings]
            yield rule["fare_product_id"], self._scope(*ends, start="a transfer"), conditions
        for rule in self._rows("fare_leg_join_rules"):
            parts = ((end, kind) for end in ("from", "to") for kind in ("network", "stop"))
            ends = ((f"{end} {kind}", kind, rule[f"{end}_{kind}_id"]) for end, kind in parts)
            yield None, self._scope(*ends, start="a transfer"), ["both legs are priced as one"]

    def _leg(self, rule: Record) -> str:
        return self._scope(
            ("on network", "network", rule["network_id"]),
            ("from area", "area", rule["from_area_id"]),
            ("to area", "area", rule["to_area_id"]),
            ("leaving", "timeframe", rule["from_timeframe_group_id"]),
            ("arriving", "timeframe", rule["to_timeframe_group_id"]),
        )

    def _scope(self, *parts: tuple[str, str, str | None], start: str = "rides") -> str:
        """Describe where a rule applies. Each part is a preposition, a kind of thing, and its id if the rule has one."""
        given = [(word, kind, key) for word, kind, key in parts if key]
        self.used.update(kind for _, kind, _ in given)
        if any(key not in self.words[kind] for _, kind, key in given):
            return OTHER_RIDES
        return " ".join((start, *([f"{word} {self.words[kind][key]}" for word, kind, key in given] or ["anywhere"])))

    def _rows(self, table: str) -> list[Record]:
        return query(self._connection, f"FROM {table}").records() if table in self._published else []


def _offer(
    scope: str, rider: str, fare: str, price: object, currency: str | None, conditions: list[str | None]
) -> Offer:
    try:
        amount = float(str(price))
        written = f"{amount:,.2f}" if amount == round(amount, 2) else str(amount)
    except ValueError:  # no price, or text in a table that GTFS does not define
        amount, written = None, str(price or "no price")
    terms = ", ".join(filter(None, (f"{written} {currency or ''}".strip(), *conditions)))
    return Offer(scope, rider, amount, terms, fare or "")


def _within(seconds: int | None) -> str | None:
    return f"within {seconds / 60:g} min" if seconds else None


def _meanings(table: str, row: Record, *columns: str) -> list[str | None]:
    """Return the words for the codes in some columns of a row."""
    fields = (TABLES[table].fields[column] for column in columns)
    return [field.values.get(row[field.name]) or str(field.empty or "") for field in fields]
