"""Expand a short program into the DuckDB query that runs. `questions/embedded/LANGUAGE.md` describes the input."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime

import sqlglot
from sqlglot import exp

from gtfsbench.formats.sql import literal
from gtfsbench.modes.ps.guided.language import LANGUAGE, NotExpandable, Subject, joins_for
from gtfsbench.modes.ps.guided.placeholders import Meaning, is_one_of

_COMPARISONS = {"minus": "{} - {}", "more": "{} > {}", "ratio": "{} / {}"}
_TIMES = ("time", "arrival")
_GAPS = {"gap", "headway"}


@dataclass(frozen=True)
class Context:
    """What a short program may refer to."""

    meanings: Mapping[str, Meaning]
    day: date  # for a program that needs a day and names none
    now: datetime


def expand(program: str, context: Context) -> str:
    """Return the query for a short program, or raise `NotExpandable`."""
    try:
        select = _parse(program)
        if not isinstance(select, exp.Select):
            raise NotExpandable("it is not one query")
        query = _Select(select, context, outermost=True).sql()
        return _parse(query).sql("duckdb", pretty=len(query) > 110, max_text_width=100)
    except sqlglot.errors.SqlglotError:
        raise NotExpandable("it is not valid SQL") from None


def _parse(text: str) -> exp.Expr:
    return sqlglot.parse_one(text, dialect="duckdb")


def _finished(text: str) -> exp.Expr:
    """Wrap SQL that is already expanded, so that its columns are not taken for those of the enclosing query."""
    return exp.Var(this=text)


def _call_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def _is_time(node: exp.Expr) -> bool:
    node = node.this if isinstance(node, exp.Min | exp.Max) else node
    return isinstance(node, exp.Column) and node.name in _TIMES


def _conditions(node: exp.Expr | None) -> list[exp.Expr]:
    return [*_conditions(node.left), *_conditions(node.right)] if isinstance(node, exp.And) else [node] if node else []


class _Select:
    """Expands one SELECT. Its subqueries are expanded by instances of their own."""

    def __init__(self, select: exp.Select, context: Context, *, outermost: bool = False) -> None:
        self._select, self._context, self._outermost = select, context, outermost
        self._where = _conditions(select.args["where"].this if select.args.get("where") else None)
        own = list(
            select.walk(prune=lambda n: n is not select and (isinstance(n, exp.Select) or _call_name(n) == "has"))
        )
        self._used = {node.name for node in own if isinstance(node, exp.Column)}
        self._used |= {f"${self._meaning(node).kind}" for node in own if isinstance(node, exp.Placeholder)}
        self._needed: set[str] = set()
        self._has_count = 0
        if not select.args.get("from_"):
            self._table = None
            self._subject = Subject(relation="agency")
            return
        self._table = select.args["from_"].this
        name = self._table.name or self._table.this.name
        name = "fares_between" if _call_name(self._table.this) == "fares" else name
        self._subject = LANGUAGE.subjects.get(name) or Subject(relation=name)
        if self._subject.dated and self._used & {"$day", "today", "date", "weekday", *_GAPS}:
            self._subject = LANGUAGE.subjects[self._subject.dated]

    def sql(self) -> str:
        """Return the expanded SELECT."""
        for condition in self._where:
            if _call_name(condition) in _COMPARISONS and len(condition.expressions) == 2:
                return self._compared(condition)
        select, subject = self._select, self._subject
        if self._table is None or isinstance(self._table, exp.Subquery):
            return self._expanded(select.copy(), skip_root=True).sql("duckdb")
        self._add_default_conditions()
        source = self._source()
        groups = self._groups()
        has_gaps = bool(self._used & _GAPS) and "gap" not in subject.words
        after_gaps = [each for each in self._where if has_gaps and _GAPS & {c.name for c in each.find_all(exp.Column)}]
        where = [self._text(each) for each in self._where if each not in after_gaps]
        where += [self._filled(subject.always)] if subject.always else []
        where += ["NOT is_repeat"] if has_gaps and "is_repeat" in subject.column_names else []
        gaps = self._gaps(groups) if has_gaps else ""
        outputs, tail = ", ".join(map(self._output, select.expressions)), self._tail(groups)
        outer = " AND ".join(map(self._text, after_gaps))

        rows = f"FROM {source}{joins_for(subject, self._needed - (_GAPS if has_gaps else set()))}"
        rows += f" WHERE {' AND '.join(where)}" if where else ""
        if gaps:
            rows = f"FROM (SELECT *, {gaps} {rows}){f' WHERE {outer}' if outer else ''}"
        return f"SELECT {'DISTINCT ' * self._is_distinct(groups, tail)}{outputs} {rows}{tail}"

    def _compared(self, comparison: exp.Expr) -> str:
        """Compute the measure under each of two conditions, and combine the results."""
        sides = []
        for condition in comparison.expressions:
            select = self._select.copy()
            select.set("where", None)
            others = [each.copy() for each in self._where if each is not comparison]
            side = f"({_Select(select.where(*others, condition.copy(), wrap=False), self._context).sql()})"
            sides.append(f"(clock_seconds({side}) / 60)" if _is_time(select.expressions[0]) else side)
        return f"SELECT {_COMPARISONS[_call_name(comparison)].format(*sides)} AS answer"

    def _add_default_conditions(self) -> None:
        needs_day = self._subject.needs_day or bool(self._used & _GAPS and self._subject.relation == "runs")
        if needs_day and not self._used & {"$day", "today", "date", "weekday"}:
            self._where.insert(0, exp.column("today"))
        is_price = "rider" in self._subject.words and not self._used & {"$rider", "rider", "rider_category_id"}
        if is_price:
            self._where.append(exp.column("is_default_category"))
        for condition in list(self._where):
            if window := self._window(condition):
                self._where.remove(condition)
                self._where += _conditions(window)

    def _window(self, node: exp.Expr) -> exp.Expr | None:
        """Write `during(…)` and `$hours` as two comparisons."""
        if _call_name(node) == "during" and len(node.expressions) == 2:
            start, end = (each.sql("duckdb") for each in node.expressions)
        elif isinstance(node, exp.Placeholder) and self._meaning(node).ends:
            start, end = self._meaning(node).ends
        else:
            return None
        return _parse(f"time >= {start} and time < {end}")

    def _source(self) -> str:
        """Return the subject's table or macro call, moving the conditions that it takes as arguments into the call."""
        subject, day, named = self._subject, literal(str(self._context.day)), ""
        if not subject.source:
            return subject.relation
        for condition in list(self._where):
            if isinstance(condition, exp.Placeholder):
                key, value = self._meaning(condition).kind, condition
            elif isinstance(condition, exp.GT | exp.GTE | exp.LT | exp.LTE):
                key, value = f"{condition.left.name} {'>' if 'G' in type(condition).__name__ else '<'}", condition.right
            else:
                key, value = condition.name, condition
            if key == "day":
                day = self._value(value)
            elif key in subject.arguments:
                named += f", {subject.arguments[key]} := {self._value(value)}"
            elif key != "today":
                continue
            self._where.remove(condition)
        assert self._table is not None
        given = {f"${n}": self._value(each) for n, each in enumerate(self._table.this.expressions, 1)} | {"$date": day}
        if missing := set(re.findall(r"\$\w+", subject.source)) - set(given):
            raise NotExpandable(f"`{subject.relation}` lacks its argument {min(missing)}")
        return re.sub(r"\$\w+", lambda match: given[match[0]], subject.source)[:-1] + named + ")"

    def _groups(self) -> list[str]:
        """Group by the columns that the program names, or else by what it selects beside an aggregate."""
        select = self._select
        parts = [*select.expressions, *filter(None, (select.args.get(name) for name in ("having", "order")))]
        if select.args.get("group"):
            grouped = select.args["group"].expressions
        elif any(map(self._aggregates, parts)):
            grouped = [each for each in select.expressions if not self._aggregates(each)]
        else:
            return []
        keys = [self._key(each) for each in grouped]
        return list(dict.fromkeys([*filter(None, keys), *map(self._text, grouped)]))

    def _aggregates(self, node: exp.Expr) -> bool:
        inner = node.walk(prune=lambda each: isinstance(each, exp.Select))
        return any(isinstance(each, exp.AggFunc) or each.name in ("span", "share") for each in inner)

    def _key(self, node: exp.Expr, *, counting: bool = False) -> str:
        """Return the id column that tells apart the things that a word names, if it has one."""
        key = LANGUAGE.keys.get(node.name, "") if isinstance(node, exp.Column) else ""
        # Both sides of a street are two stops to count, but one place to rank.
        key = "place_id" if counting and node.name == "stop" else key
        self._needed |= {key} - {""}
        return key

    def _gaps(self, groups: list[str]) -> str:
        """Define `gap` and `headway`. A rider waits for one direction, so a headway never mixes the two."""
        seconds = self._text(exp.column("seconds"))
        shared = [*sorted({"date"} & self._subject.column_names), *groups]
        definitions = []
        for word in sorted(self._used & _GAPS):
            parts = [*shared, "direction_id"] if word == "headway" or self._used & {"$route", "route"} else shared
            partition = f"PARTITION BY {', '.join(parts)} " if parts else ""
            definitions.append(f"({seconds} - lag({seconds}) OVER ({partition}ORDER BY {seconds})) / 60 AS {word}")
        return ", ".join(definitions)

    def _output(self, node: exp.Expr) -> str:
        text = self._text(node)
        name = "_".join(re.findall(r"[a-z_]+", re.sub(r"\$\w+|distinct", "", node.sql("duckdb").lower())))
        is_named = isinstance(node, exp.Star | exp.Alias) or text == name or not name
        return (
            text
            if is_named
            else f"{text} AS {'answer' if isinstance(node, exp.Predicate) else f'{name!r}'.replace(chr(39), chr(34))}"
        )

    def _tail(self, groups: list[str]) -> str:
        """Return the clauses that follow WHERE."""
        clauses = {
            name: self._text(node)
            for name in ("having", "order", "limit", "offset")
            if (node := self._select.args.get(name))
        }
        # LIMIT 1 would hide a tie.
        if (
            self._outermost
            and clauses.get("limit", "").strip() == "LIMIT 1"
            and "order" in clauses
            and "offset" not in clauses
        ):
            del clauses["limit"]
            clauses["order"] = f"QUALIFY rank() OVER ({clauses['order']}) = 1"
        elif self._outermost and "order" not in clauses and "limit" not in clauses and not self._is_one_row(groups):
            clauses["order"] = "ORDER BY ALL"
        return "".join(
            f" {clause}" for clause in [f"GROUP BY {', '.join(groups)}"][: len(groups)] + list(clauses.values())
        )

    def _is_one_row(self, groups: list[str]) -> bool:
        return not groups and any(map(self._aggregates, self._select.expressions))

    def _is_distinct(self, groups: list[str], tail: str) -> bool:
        """A list of names has each name once. A list of times keeps two vehicles that leave together."""
        lists_names = (
            self._outermost
            and not groups
            and "ORDER BY ALL" in tail
            and not self._used & set(_TIMES) & {each.name for each in self._select.expressions}
        )
        return bool(self._select.args.get("distinct")) or "QUALIFY" in tail or lists_names

    def _meaning(self, node: exp.Expr) -> Meaning:
        if node.name not in self._context.meanings:
            raise NotExpandable(f"the question has no ${node.name}")
        return self._context.meanings[node.name]

    def _value(self, node: exp.Expr) -> str:
        if not isinstance(node, exp.Placeholder):
            return self._text(node)
        if not (meaning := self._meaning(node)).value:
            raise NotExpandable(f'it needs a single value where the question says "{meaning.words}"')
        return meaning.value

    def _filled(self, text: str) -> str:
        now = self._context.now
        return text.replace("$today", literal(str(now.date()))).replace("$now", f"TIMESTAMP {literal(str(now))}")

    def _text(self, node: exp.Expr) -> str:
        """Expand an expression, and note the columns that it needs."""
        expanded = self._expanded(node.copy())
        self._needed |= {column.name for column in expanded.find_all(exp.Column)}
        return expanded.sql("duckdb")

    def _expanded(self, node: exp.Expr, *, skip_root: bool = False) -> exp.Expr:
        return node.transform(lambda each: each if skip_root and each is node else self._rewrite(each), copy=False)

    def _rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Select):
            return _finished(_Select(node.copy(), self._context).sql())
        if window := self._window(node):
            return exp.paren(self._expanded(window))
        if isinstance(node, exp.Placeholder):
            is_value = isinstance(node.parent, exp.Predicate) or not self._meaning(node).condition
            return _parse(self._value(node) if is_value else self._condition(self._meaning(node)))
        if isinstance(node, exp.Column):
            return self._word(node)
        if isinstance(node, exp.Not) and not isinstance(node.this, exp.Is):
            # A blank field does not meet a condition, so it meets the opposite one.
            return _finished(f"({self._text(node.this.unnest())}) IS NOT TRUE")
        if isinstance(node, exp.Like) and (pattern := self._pattern(node.right)):
            return _finished(f"{self._text(node.left)} ILIKE {pattern}")
        if isinstance(node, exp.EQ | exp.NEQ) and isinstance(node.right, exp.Placeholder):
            equal = self._equality(node.left, self._meaning(node.right))
            return node if not equal else _finished(equal if isinstance(node, exp.EQ) else f"({equal}) IS NOT TRUE")
        if isinstance(node, exp.Sub) and _is_time(node.left) and _is_time(node.right):
            return _finished(f"(clock_seconds({self._text(node.left)}) - clock_seconds({self._text(node.right)})) / 60")
        if isinstance(node, exp.Distinct) and (key := self._key(node.expressions[0], counting=True)):
            return _finished(f"DISTINCT {key}")
        if _call_name(node) in ("has", "toward", "distance", "share") and len(node.expressions) == 1:
            return _finished(getattr(self, f"_{_call_name(node)}")(node.expressions[0]))
        return node

    def _word(self, node: exp.Column) -> exp.Expr:
        if node.name == "today":
            return _parse(f"date = {literal(str(self._context.day))}")
        if self._table is None or isinstance(self._table, exp.Subquery):
            return node
        own = {} if node.name in self._subject.column_names else LANGUAGE.words
        if not (definition := (own | self._subject.words).get(node.name)):
            return node
        parsed = _parse(self._filled(definition))
        return (
            exp.paren(parsed)
            if isinstance(parsed, exp.Binary)
            and isinstance(node.parent, exp.Binary)
            and not isinstance(node.parent, exp.Connector)
            else parsed
        )

    def _condition(self, meaning: Meaning) -> str:
        # A question about a station's own fields is not about those of its platforms.
        is_look_up = (
            self._subject.relation == "stops"
            and not self._is_one_row([])
            and not self._select.find(exp.Not, exp.Anonymous)
        )
        if (
            meaning.kind == "stop"
            and is_look_up
            and not self._used & {"location_type", "platform_code", "parent_station"}
        ):
            return is_one_of("stop_id", meaning.ids)
        return meaning.condition

    def _pattern(self, node: exp.Expr) -> str:
        """Return the pattern that finds a placeholder's words, or a text, anywhere in a name."""
        if not isinstance(node, exp.Placeholder | exp.Literal):
            return ""
        words = self._meaning(node).words if isinstance(node, exp.Placeholder) else node.name
        return literal(words if isinstance(node, exp.Literal) and "%" in words else f"%{words}%")

    def _equality(self, left: exp.Expr, meaning: Meaning) -> str:
        """Compare a word with a name by their ids. Return nothing for a plain comparison of values."""
        if not isinstance(left, exp.Column):
            return ""
        key = LANGUAGE.keys.get(left.name, left.name)
        if meaning.kind == "sign" or (left.name == meaning.kind and meaning.condition):
            return self._needing(meaning.condition)
        if meaning.kind == "stop" and key.endswith(("stop_id", "hub_id")):
            self._needed.add(key)
            return f"{key} IN (SELECT stop_id FROM places WHERE {meaning.condition})"
        if meaning.ids and key.endswith(("_id", "parent_station")):
            return self._needing(is_one_of(key, meaning.ids))
        if meaning.ids and "headsign" in key:
            return f"{self._text(left)} ILIKE {literal(f'%{meaning.words}%')}"
        is_text = meaning.ids or (
            meaning.kind == "n" and key.endswith(("_id", "_code", "_name")) and key != "direction_id"
        )
        return f"{self._text(left)} = {literal(meaning.words)}" if is_text else ""

    def _needing(self, sql: str) -> str:
        self._needed |= {column.name for column in _parse(sql).find_all(exp.Column)}
        return sql

    def _has(self, condition: exp.Expr) -> str:
        if not (key := self._subject.key or min({"trip_id"} & self._subject.column_names, default="")):
            raise NotExpandable(f"`{self._subject.relation}` has no calls")
        # Two routes share a station even if they use different platforms.
        key = "place_id" if key == "stop_id" and self._has_count else key
        self._has_count += 1
        self._needed.add(key)
        calls = exp.select(key).from_("calls").where(condition.copy(), wrap=False)
        return f"{key} IN ({_Select(calls, self._context).sql()})"

    def _toward(self, node: exp.Expr) -> str:
        meaning = self._meaning(node)
        if meaning.kind != "stop":
            return self._needing(meaning.condition)
        if "stop_sequence" not in self._subject.column_names or "$stop" not in self._used_beside(node):
            return f"({self._equality(exp.column('terminus'), meaning)} OR {self._equality(exp.column('headsign'), meaning)})"
        later = (
            f"SELECT trip_id AS same_trip, stop_sequence AS later FROM calls WHERE can_alight AND {meaning.condition}"
        )
        return f"EXISTS (FROM ({later}) WHERE same_trip = trip_id AND later > stop_sequence)"

    def _used_beside(self, node: exp.Expr) -> set[str]:
        others = (each for each in self._select.find_all(exp.Placeholder) if each.name != node.name)
        return {f"${self._meaning(each).kind}" for each in others}

    def _distance(self, node: exp.Expr) -> str:
        if not (position := self._meaning(node).position):
            raise NotExpandable(f'"{self._meaning(node).words}" has no position')
        return self._needing(f"metres_between(stop_lat, stop_lon, {position})")

    def _share(self, condition: exp.Expr) -> str:
        return f"100 * count_if({self._text(condition)}) / count(*)"
