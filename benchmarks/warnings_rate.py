"""How often right programs draw a warning, and how often programs with one thing changed or dropped do.

python benchmarks/warnings_rate.py [FEED ...] [--split development|reworded|held-out] [--count 60] [--show] [--json]

The right programs are the references of gtfs-everyday and gtfs-queries. Each altered program differs from its
reference in one name or date. Exits with status 1 if a target is missed.
"""

import argparse
import json
import sys
from collections import Counter
from datetime import date, timedelta
from random import Random

import duckdb
import sqlglot
from sqlglot import exp

from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.views.catalogue import MACROS
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.findings import warnings_among
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.sets.generated.answers import as_json
from gtfsbench.sets.generated.everyday import EverydayGenerator
from gtfsbench.sets.generated.queries import QueriesGenerator

MOST_FALSE, LEAST_CAUGHT = 0.05, 0.90
ARGUMENTS = {macro.name: macro.arguments for macro in MACROS}
# Where to find another value for a column, or for a macro's argument of this kind.
OTHERS = {
    **dict.fromkeys(("place", "place_name", "stop_name"), "SELECT place_name FROM calls"),
    **dict.fromkeys(("stop_id", "from_stop_id", "to_stop_id"), "SELECT stop_id FROM stop_times"),
    **dict.fromkeys(("place_id", "parent_station"), "SELECT place_id FROM calls"),
    **dict.fromkeys(("route", "route_id"), "SELECT route_id FROM trips"),
    **dict.fromkeys(("headsign", "trip_headsign"), "SELECT trip_headsign FROM trips"),
    **{column: f"SELECT {column} FROM routes" for column in ("route_short_name", "route_long_name")},
    **{column: f"SELECT {column} FROM trips" for column in ("trip_id", "service_id", "shape_id", "block_id")},
}


def role_of(literal):
    """The column that a constant is compared with, or the kind of the argument that it is."""
    node = literal.parent if isinstance(literal.parent, exp.PropertyEQ) else literal
    if isinstance(call := node.parent, exp.Anonymous) and call.name in ARGUMENTS:
        arguments = ARGUMENTS[call.name]
        if call.name == "typical_day":
            return "day"
        return (arguments[node.index] if node is literal else next(a for a in arguments if a.name == node.name)).kind
    if isinstance(literal.parent, exp.EQ | exp.NEQ | exp.In) and isinstance(literal.parent.this, exp.Column):
        return literal.parent.this.name
    return None


def another(literal, values, random):
    """What a constant is (a name or a date), and a different value that the feed could answer for."""
    role, text = role_of(literal), literal.name
    if not literal.is_string:
        return None
    if role == "day" and text.isalpha():
        return "date", exp.Literal.string("saturday" if text != "saturday" else "weekday")
    if len(text) == 10 and text[4] == text[7] == "-" and text.replace("-", "").isdigit():
        return "date", exp.Literal.string(date.fromisoformat(text) + timedelta(random.choice((-3, -1, 1, 2, 7))))
    if others := [value for value in values(role) if value != text] if role in OTHERS else []:
        return "name", exp.Literal.string(random.choice(others))
    return None


def altered(sql, values, random):
    """For each name and date of a query: the query with it changed, and the query with it dropped."""
    tree, seen = sqlglot.parse_one(sql, read="duckdb"), set()
    for literal in tree.find_all(exp.Literal):
        if literal in seen or not (found := another(literal, values, random)):
            continue
        seen.add(literal)
        what, other = found
        for how in ("changed", "dropped"):
            copy = tree.copy()
            for node in [each for each in copy.find_all(exp.Literal) if each == literal]:
                if how == "changed":
                    node.replace(other.copy())
                elif condition := node.find_ancestor(exp.EQ, exp.In, exp.Between, exp.GT, exp.GTE, exp.LT, exp.LTE):
                    condition.replace(exp.true())
                elif role_of(node) == "route":
                    node.replace(exp.null())
            if copy != tree:
                yield f"{what} {how}", copy.sql("duckdb")


def measure(feed, questions, seed, counts, show):
    """Add to the counts of programs and of those that drew a warning. One that fails to run is left out."""
    index, known = FeedIndex(feed), {}

    def values(role):
        if role not in known:
            known[role] = [
                value for (value,) in index.rows(f"SELECT DISTINCT * FROM ({OTHERS[role]}) ORDER BY 1") if value
            ]
        return known[role]

    for question in questions:
        resolved = resolve(index, Query(question.question, now=question.now))
        reference = question.reference.text
        for kind, sql in [("right", reference), *altered(reference, values, Random(f"{seed} {question.id}"))]:
            try:
                rows = [[as_json(cell) for cell in row] for row in index.rows(f"FROM ({sql}) LIMIT 100")]
            except duckdb.Error:
                counts["failed"] += 1
                continue
            program, execution = Program(language="sql", text=sql), Execution.model_construct(status="ok", rows=rows)
            warnings = warnings_among(check(index, program, execution, resolved))
            counts[kind, "all"] += 1
            counts[kind, "warned"] += bool(warnings)
            if show and bool(warnings) == (kind == "right"):
                print(f"[{kind}] {question.question}", sql, *(each.message for each in warnings), sep="\n    ")


def summary(counts):
    """The two rates, and the counts behind them."""
    kinds = sorted({key[0] for key in counts if key != "failed"})
    table = {kind: {"programs": counts[kind, "all"], "warned": counts[kind, "warned"]} for kind in kinds}
    right, changed = table["right"], [row for kind, row in table.items() if kind != "right"]
    return {
        "right_warned": right["warned"] / right["programs"],
        "altered_warned": sum(row["warned"] for row in changed) / sum(row["programs"] for row in changed),
        "left_out_as_failing": counts["failed"],
        "kinds": table,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("feeds", nargs="*", default=[None], metavar="FEED", help="Default: the demo feed.")
    parser.add_argument("--split", choices=("development", "reworded", "held-out"), default="development")
    parser.add_argument("--count", type=int, default=60, help="Questions of each set for each feed.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="Print each miss. Only for development kinds.")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.show and options.split != "development":
        parser.error("--show would give away held-out questions.")
    sets = {"gtfs-everyday": EverydayGenerator.generate} | (
        {} if options.split == "reworded" else {"gtfs-queries": QueriesGenerator.generate}
    )
    counts = {name: Counter() for name in sets}
    for feed in map(load_feed, options.feeds):
        for name, generate in sets.items():
            questions = generate(feed, options.count, options.seed, options.split).questions
            measure(feed, [each for each in questions if each.reference], options.seed, counts[name], options.show)
    results = {name: summary(each) for name, each in counts.items()}
    if options.json:
        print(json.dumps(results))
    for name, result in {} if options.json else results.items():
        print(f"{name}: warned of {result['right_warned']:.1%} of right, {result['altered_warned']:.1%} of altered")
        for kind, row in result["kinds"].items():
            print(f"  {kind:<20}{row['warned']:>6} of {row['programs']}")
    return not all(r["right_warned"] < MOST_FALSE and r["altered_warned"] > LEAST_CAUGHT for r in results.values())


if __name__ == "__main__":
    sys.exit(main())
