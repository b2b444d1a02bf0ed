"""Changes to fares, in both versions of the GTFS fare model.

Each feed's rules are first written out in words that use no id of their own: routes by name, and zones, areas and
networks by the name that their counterpart has in the new feed. The words are then compared.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from gtfsbench.feed.planning.changes.matching import match_groups
from gtfsbench.feed.planning.changes.versions import Version, Versions
from gtfsbench.feed.planning.tables import Record, Table, query
from gtfsbench.feed.spec import TABLES

_COLUMNS = "change fare rider old new old_price new_price price_change applies_to"
# For each kind of group: whether it holds stops or routes, and a query for each group's id and members.
_GROUPS = {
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


class _Offer(NamedTuple):
    """What one kind of rider pays for one kind of ride."""

    scope: str
    rider: str
    fare: str
    price: float | None
    terms: str  # the price and its conditions


class _Fares:
    """One feed's fare tables, and the words for the ids in them."""

    def __init__(self, version: Version, stops: Mapping[str, str], routes: Mapping[str, str]) -> None:
        """`stops` and `routes` name, by this feed's ids, those that both feeds serve."""
        self._connection = version.connection
        self._published = {name for (name,) in self._connection.sql("SELECT name FROM meta.files").fetchall()}
        self.words = {"stop": dict(stops), "route": dict(routes)}
        self.words["timeframe"] = dict(self._connection.sql(_TIMEFRAMES).fetchall())
        self.used: set[str] = set()  # the kinds of group that a rule names
        self.members: dict[str, dict[str, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
        for kind, (holds, sql) in _GROUPS.items():
            for group, member in self._connection.sql(sql).fetchall():
                if group and member in self.words[holds]:
                    self.members[kind][group].add(self.words[holds][member])

    def rows(self, table: str) -> list[Record]:
        return query(self._connection, f"FROM {table}").records() if table in self._published else []

    def scope(self, *parts: tuple[str, str, str | None]) -> str | None:
        """Describe a rule from its parts: a preposition, a kind and an id. None if only one feed has such a ride."""
        given = [(word, kind, key) for word, kind, key in parts if key]
        self.used.update(kind for _, kind, _ in given)
        if any(key not in self.words[kind] for _, kind, key in given):
            return None
        return " ".join(f"{word} {self.words[kind][key]}" for word, kind, key in given) or "any ride"

    def leg(self, rule: Record) -> str | None:
        return self.scope(
            ("on network", "network", rule["network_id"]),
            ("from area", "area", rule["from_area_id"]),
            ("to area", "area", rule["to_area_id"]),
            ("leaving", "timeframe", rule["from_timeframe_group_id"]),
            ("arriving", "timeframe", rule["to_timeframe_group_id"]),
        )


def fare_changes(versions: Versions) -> Table:
    """List the fares whose price, conditions or rides changed, and the stops and routes that changed fare zone."""
    stops = {a: b for a, b in versions.stops.items() if a in versions.old.access and b in versions.new.access}
    old, new = (
        _Fares(
            version,
            {pair[side].stop_id: f"{pair[1].name} ({pair[1].stop_id})" for pair in stops.items()},
            {key: pair[1].name for pair in versions.routes.items() for key in pair[side].route_ids},
        )
        for side, version in enumerate((versions.old, versions.new))
    )
    for kind in _GROUPS:
        _name_groups(old, new, kind)
    for fares in (old, new):
        for rule in fares.rows("fare_leg_rules"):
            if rule["leg_group_id"] and (leg := fares.leg(rule)):
                fares.members["leg group"][rule["leg_group_id"]].update((leg, (leg, rule["fare_product_id"])))
    _name_groups(old, new, "leg group")
    records = list(_offer_changes(*({*_v1_offers(fares), *_v2_offers(fares)} for fares in (old, new))))
    for kind in ("zone", "area", "network"):
        records += _group_changes(old, new, kind) if kind in old.used & new.used else []
    return Table.of(_COLUMNS, records)


def _name_groups(old: _Fares, new: _Fares, kind: str) -> None:
    matched = match_groups(old.members[kind], new.members[kind])
    new.words[kind] = {key: key for key in new.members[kind]}
    old.words[kind] = {key: matched.get(key, f"{key} (old)") for key in old.members[kind]}


def _v1_offers(fares: _Fares) -> Iterator[_Offer]:
    rules: dict[str, dict[tuple[str, ...], set[str]]] = defaultdict(lambda: defaultdict(set))
    for rule in fares.rows("fare_rules"):
        rules[rule["fare_id"]][rule["route_id"], rule["origin_id"], rule["destination_id"]].add(rule["contains_id"])
    riders = {row["rider_category_id"]: row.get("rider_category_description") for row in fares.rows("rider_categories")}
    reduced = defaultdict(list)
    for row in fares.rows("fare_rider_categories"):
        category = row.get("rider_category_id")
        reduced[row.get("fare_id")].append((riders.get(category) or f"category {category}", row.get("price")))
    for fare in fares.rows("fare_attributes"):
        conditions = [_meaning("fare_attributes", name, fare[name]) for name in ("transfers", "payment_method")]
        conditions.insert(1, fare["transfer_duration"] and f"within {fare['transfer_duration'] / 60:g} min")
        agency = fare["agency_id"] if len(fares.members["agency"]) > 1 else None
        for (route, origin, destination), zones in (rules[fare["fare_id"]] or {(None, None, None): set()}).items():
            scope = fares.scope(
                ("with agency", "agency", agency),
                ("on", "route", route),
                ("from zone", "zone", origin),
                ("to zone", "zone", destination),
                *(
                    ("through zone", "zone", zone)
                    for zone in sorted(zones, key=lambda zone: fares.words["zone"].get(zone, ""))
                ),
            )
            for rider, price in (("", fare["price"]), *reduced[fare["fare_id"]]) if scope else ():
                yield _offer(str(scope), rider, fare["fare_id"], price, fare["currency_type"], *conditions)


def _v2_offers(fares: _Fares) -> Iterator[_Offer]:
    uses: dict[str | None, list[tuple[str | None, list[str | None]]]] = defaultdict(
        list
    )  # scopes and conditions, by product
    for rule in fares.rows("fare_leg_rules"):
        uses[rule["fare_product_id"]].append(
            (fares.leg(rule), [rule["rule_priority"] and f"priority {rule['rule_priority']}"])
        )
    for rule in fares.rows("fare_transfer_rules"):
        scope = fares.scope(
            ("from", "leg group", rule["from_leg_group_id"]), ("to", "leg group", rule["to_leg_group_id"])
        )
        conditions = [
            (rule["transfer_count"] and rule["transfer_count"] > 0 and f"up to {rule['transfer_count']} transfer(s)")
            or None,
            rule["duration_limit"] and f"within {rule['duration_limit'] / 60:g} min",
            *(
                _meaning("fare_transfer_rules", name, rule[name])
                for name in ("duration_limit_type", "fare_transfer_type")
            ),
        ]
        uses[rule["fare_product_id"]].append((scope and f"a transfer {scope}", conditions))
    for rule in fares.rows("fare_leg_join_rules"):
        scope = fares.scope(
            *(
                (f"{end} {kind}", kind, rule[f"{end}_{kind}_id"])
                for end in ("from", "to")
                for kind in ("network", "stop")
            )
        )
        uses[None].append((scope and f"a transfer {scope}", ["both legs are priced as one"]))
    yield from (_offer(scope, "", "transfer", None, "free", *conditions) for scope, conditions in uses[None] if scope)

    riders = {
        row["rider_category_id"]: f"{row['rider_category_name']}{' (default)' * (row['is_default_fare_category'] == 1)}"
        for row in fares.rows("rider_categories")
    }
    media = {
        row["fare_media_id"]: row["fare_media_name"]
        or _meaning("fare_media", "fare_media_type", row["fare_media_type"])
        for row in fares.rows("fare_media")
    }
    for product in fares.rows("fare_products"):
        rider = ", ".join(filter(None, (riders.get(product["rider_category_id"]), media.get(product["fare_media_id"]))))
        name = product["fare_product_name"] or product["fare_product_id"]
        for scope, conditions in uses.get(product["fare_product_id"], [("no particular ride", [])]):
            if scope:
                yield _offer(
                    scope,
                    rider,
                    name,
                    product["amount"],
                    product["currency"],
                    product["fare_product_name"],
                    *conditions,
                )


def _offer(scope: str, rider: str, fare: str, price: object, currency: str | None, *conditions: str | None) -> _Offer:
    try:
        amount = float(str(price))
        written = f"{amount:,.2f}" if amount == round(amount, 2) else str(amount)
    except ValueError:  # no price, or text in a table that GTFS does not define
        amount, written = None, str(price or "")
    return _Offer(
        scope, rider, fare, amount, ", ".join(filter(None, (f"{written} {currency or ''}".strip(), *conditions)))
    )


def _meaning(table: str, column: str, code: int | None) -> str | None:
    field = TABLES[table].fields[column]
    return field.values.get(code, str(code)) if code is not None else (field.empty and str(field.empty)) or None


def _offer_changes(old: set[_Offer], new: set[_Offer]) -> Iterator[Record]:
    """Pair what each ride lost with what it gained, and make one row of all the rides with the same change."""
    changed: dict[tuple[str, str], tuple[list[_Offer], list[_Offer]]] = defaultdict(lambda: ([], []))
    for side, (offers, others) in enumerate(((old, new), (new, old))):
        kept = {(offer.scope, offer.rider, offer.terms) for offer in others}
        for offer in sorted(
            offers, key=lambda offer: (offer.scope, offer.rider, offer.price or 0, offer.terms, offer.fare)
        ):
            if (offer.scope, offer.rider, offer.terms) not in kept:
                changed[offer.scope, offer.rider][side].append(offer)
    scopes = defaultdict(list)
    for (scope, _), sides in changed.items():
        for pair in zip_longest(*sides):
            scopes[tuple(offer and offer._replace(scope="") for offer in pair)].append(scope)
    for (a, b), where in scopes.items():
        yield {
            "change": "changed" if a and b else "added" if b else "removed",
            "fare": (b or a).fare,
            "rider": (b or a).rider or None,
            "old": a and a.terms,
            "new": b and b.terms,
            "old_price": a and a.price,
            "new_price": b and b.price,
            "price_change": round(b.price - a.price, 6) if a and b and None not in (a.price, b.price) else None,
            "applies_to": "; ".join(where),
        }


def _group_changes(old: _Fares, new: _Fares, kind: str) -> Iterator[Record]:
    """Yield each stop or route that is now in another zone, area or network."""
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, fares in enumerate((old, new)):
        for key, members in fares.members[kind].items():
            for member in members:
                groups[member][side].append(fares.words[kind][key])
    for member in sorted(groups, key=str):
        before, after = (", ".join(sorted(names)) or None for names in groups[member])
        if before != after:
            yield {"change": f"other {kind}", "old": before, "new": after, "applies_to": member}
