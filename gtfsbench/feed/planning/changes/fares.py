"""Changes to fares. Zones, areas and networks are matched by their stops and routes, so their ids do not matter."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import zip_longest

from gtfsbench.feed.planning.changes.matching import match_groups
from gtfsbench.feed.planning.changes.offers import GROUPS, OTHER_RIDES, FareTables, Offer
from gtfsbench.feed.planning.changes.versions import Versions
from gtfsbench.feed.planning.tables import Row, Sheet

_COLUMNS = "change fare rider old new old_price new_price price_change applies_to"


def fare_changes(versions: Versions) -> Sheet:
    """List the fares whose price, conditions or rides changed, and the stops and routes that changed fare zone."""
    stops = {a: b for a, b in versions.stops.items() if a in versions.old.access and b in versions.new.access}
    old, new = (
        FareTables(
            version.connection,
            {pair[side].stop_id: f"{pair[1].name} ({pair[1].stop_id})" for pair in stops.items()},
            {key: pair[1].name for pair in versions.routes.items() for key in pair[side].route_ids},
        )
        for side, version in enumerate((versions.old, versions.new))
    )
    for kind in GROUPS:
        _name_groups(old, new, kind)
    old.find_leg_groups()
    new.find_leg_groups()
    _name_groups(old, new, "leg group")
    records = list(_offer_changes(old.offers(), new.offers()))
    for kind in ("zone", "area", "network"):
        records += _group_changes(old, new, kind) if kind in old.used & new.used else []
    return Sheet.of(_COLUMNS, records)


def _name_groups(old: FareTables, new: FareTables, kind: str) -> None:
    """Call each group by its id in the new feed."""
    matched = match_groups(old.members[kind], new.members[kind])
    new.words[kind] = {key: key for key in new.members[kind]}
    old.words[kind] = {key: matched.get(key, f"{key} (old)") for key in old.members[kind]}


def _offer_changes(old: set[Offer], new: set[Offer]) -> Iterator[Row]:
    """Pair what each ride lost with what it gained, and make one row of all the rides with the same change."""
    changed: dict[tuple[str, ...], tuple[list[Offer], list[Offer]]] = defaultdict(lambda: ([], []))
    for side, (offers, others) in enumerate(((old, new), (new, old))):
        kept = {(offer.scope, offer.rider, offer.terms) for offer in others}
        differing = (offer for offer in offers if (offer.scope, offer.rider, offer.terms) not in kept)
        for offer in sorted(differing, key=lambda offer: offer._replace(price=offer.price or 0)):
            changed[offer.scope, offer.rider, offer.fare if offer.scope == OTHER_RIDES else ""][side].append(offer)
    scopes = defaultdict(list)
    for (scope, *_), sides in changed.items():
        # A fare that comes or goes with its route is part of that route's change.
        for pair in zip(*sides, strict=False) if scope == OTHER_RIDES else zip_longest(*sides):
            scopes[tuple(offer and offer._replace(scope="") for offer in pair)].append(scope)
    for (a, b), where in scopes.items():
        old_price, new_price = (offer.price if offer else None for offer in (a, b))
        yield {
            "change": "changed" if a and b else "added" if b else "removed",
            "fare": (b or a).fare,
            "rider": (b or a).rider or None,
            "old": a and a.terms,
            "new": b and b.terms,
            "old_price": old_price,
            "new_price": new_price,
            "price_change": None if old_price is None or new_price is None else round(new_price - old_price, 6),
            "applies_to": "; ".join(where),
        }


def _group_changes(old: FareTables, new: FareTables, kind: str) -> Iterator[Row]:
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
