"""Expand a short program into the DuckDB query that runs. `questions/embedded/LANGUAGE.md` describes the input."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import sqlglot
from sqlglot import exp

from gtfsbench.formats.sql import identifier, literal
from gtfsbench.modes.ps.guided.language import LANGUAGE, NotExpandable, Subject, joins_for, subject_named
from gtfsbench.modes.ps.guided.placeholders import Meaning, is_one_of

_COMPARISONS = {"minus": "{} - {}", "more": "{} > {}", "ratio": "{} / {}"}
_TIMES = ("time", "arrival")
_GAPS = {"gap", "headway"}
_DATES = {"$day", "today", "date", "weekday"}


@dataclass(frozen=True)
class Context:
    """What a short program may refer to."""

    meanings: Mapping[str, Meaning]
    day: date  # for a program that needs a day and names none
    now: datetime
    tables: Mapping[str, Sequence[str]]  # the columns of each of the feed's files


def expand(program: str, context: Context) -> str:
    """Return the query for a short program, or raise `NotExpandable`."""
    try:
        select = _parse(program)
        if not isinstance(select, exp.Select):
            raise NotExpandable("it is not one query")
        query = _Select(select, context, outermost=True).sql()
        return _parse(query).sql("duckdb", pretty=len(query) > 120, max_text_width=100)
    except sqlglot.errors.SqlglotError:
        raise NotExpandable("it is not valid SQL") from None


def _parse(text: str) -> exp.Expr:
    return sqlglot.parse_one(text, dialect="duckdb")


def _finished(text: str) -> exp.Expr:
    """Wrap SQL that is already expanded, so that its columns are not taken for those of the enclosing query."""
    return exp.Var(this=text)


def _opposite(condition: str) -> exp.Expr:
    """Negate a condition. A blank field does not meet the condition, so it meets the opposite one."""
    if isinstance(parsed := _parse(condition), exp.EQ) and isinstance(parsed.right, exp.Literal):
        return _finished(f"{parsed.left.sql('duckdb')} IS DISTINCT FROM {parsed.right.sql('duckdb')}")
    return _finished(f"({condition}) IS NOT TRUE")


def _call_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def _is_time(node: exp.Expr) -> bool:
    node = node.this if isinstance(node, exp.Min | exp.Max) else node
    return isinstance(node, exp.Column) and node.name in _TIMES


def _conditions(node: exp.Expr | None) -> list[exp.Expr]:
    """Split a condition at its ANDs, into parts that can be joined by AND again."""
    if isinstance(node, exp.And):
        return [*_conditions(node.left), *_conditions(node.right)]
    return [exp.paren(node)] if isinstance(node, exp.Or) else [node] if node else []


def _where(conditions: list[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""


def _has_own_rows(node: exp.Expr) -> bool:
    return isinstance(node, exp.Select) or _call_name(node) == "has"


class _Select:
    """Expands one SELECT. Its subqueries are expanded by instances of their own."""

    def __init__(self, select: exp.Select, context: Context, *, outermost: bool = False) -> None:
        self._select, self._context, self._outermost = select, context, outermost
        self._where = _conditions(select.args["where"].this if select.args.get("where") else None)
        own = list(select.walk(prune=lambda node: node is not select and _has_own_rows(node)))
        self._used = {node.name for node in own if isinstance(node, exp.Column)}
        self._used |= {f"${self._meaning(node).kind}" for node in own if isinstance(node, exp.Placeholder)}
        for node in own:
            is_condition = isinstance(node.parent, exp.Where | exp.Connector | exp.Not)
            if is_condition and isinstance(node, exp.Placeholder) and self._meaning(node).kind == "n":
                raise NotExpandable(f'it does not say what "{self._meaning(node).words}" measures')
        self._needed: set[str] = set()  # the columns that the expanded query reads
        self._has_count = 0
        self._table = select.args["from_"].this if select.args.get("from_") else None
        self._has_subject = isinstance(self._table, exp.Table)
        self._subject = Subject(relation="agency")
        if isinstance(self._table, exp.Table):
            name = self._table.name or self._table.this.name
            self._subject = subject_named(
                "fares_between" if _call_name(self._table.this) == "fares" else name, context.tables
            )
            if self._subject.dated and self._used & (_DATES | _GAPS):
                self._subject = LANGUAGE.subjects[self._subject.dated]
            if unfit := self._used & set(self._subject.lacks):
                raise NotExpandable(f"`{name}` has no `{min(unfit)}`")

    def sql(self) -> str:
        """Return the expanded SELECT."""
        for condition in self._where:
            if _call_name(condition) in _COMPARISONS and len(condition.expressions) == 2:
                return self._compared(condition)
        select, subject = self._select, self._subject
        if not self._has_subject:
            return self._expanded(select.copy(), skip_root=True).sql("duckdb")
        self._add_default_conditions()
        source, groups = self._source(), self._groups()
        # Gaps are computed over the rows that meet the other conditions, so a condition on a gap comes afterwards.
        gaps = set() if "gap" in subject.words else self._used & _GAPS
        on_gaps = [each for each in self._where if gaps & {column.name for column in each.find_all(exp.Column)}]
        where = [self._text(each) for each in self._where if each not in on_gaps]
        where += [self._filled(subject.always)] if subject.always else []
        where += ["NOT is_repeat"] if gaps and "is_repeat" in subject.column_names else []
        gap_columns = ", ".join(self._gap(word, groups) for word in sorted(gaps))
        outputs, tail = ", ".join(map(self._output, select.expressions)), self._tail(groups)
        after_gaps = _where([self._text(each) for each in on_gaps])

        rows = f"FROM {source}{joins_for(subject, self._needed - gaps)}{_where(where)}"
        rows = f"FROM (SELECT *, {gap_columns} {rows}){after_gaps}" if gaps else rows
        return f"SELECT {'DISTINCT ' * self._is_distinct(groups, tail)}{outputs} {rows}{tail}"

    def _compared(self, comparison: exp.Expr) -> str:
        """Compute the measure under each of two conditions, and combine the results."""
        sides = []
        for condition in comparison.expressions:
            select = self._select.copy()
            others = [each for each in self._where if each is not comparison]
            select.set("where", exp.Where(this=exp.and_(*others, condition, wrap=False)))
            side = f"({_Select(select, self._context).sql()})"
            sides.append(f"(clock_seconds({side}) / 60)" if _is_time(select.expressions[0]) else side)
        return f"SELECT {_COMPARISONS[_call_name(comparison)].format(*sides)} AS answer"

    def _add_default_conditions(self) -> None:
        """Add the conditions that a program may leave unsaid, and spell out those that it abbreviates."""
        placeholders: list[exp.Expr] = [each for each in self._where if isinstance(each, exp.Placeholder)]
        if of_calls := [each for each in placeholders if self._meaning(each).kind in self._subject.through_calls]:
            self._where = [each for each in self._where if each not in of_calls]
            self._where.append(exp.Anonymous(this="has", expressions=[exp.and_(*of_calls)]))
        needs_day = self._subject.needs_day or bool(self._used & _GAPS and self._subject.relation == "runs")
        if needs_day and not self._used & _DATES:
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
            # A column that the feed adds to a standard file could clash with a joined one, so it is left out.
            has_own_columns = not subject.column_names.issuperset(self._context.tables.get(subject.relation, ()))
            return f"standard.{subject.relation}" if has_own_columns else subject.relation
        value: exp.Expr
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

    def _gap(self, word: str, groups: list[str]) -> str:
        """Define the column `gap` or `headway`. A rider waits for one direction, so a headway never mixes the two."""
        seconds = self._text(exp.column("seconds"))
        parts = [*sorted({"date"} & self._subject.column_names), *groups]
        parts += ["direction_id"] if word == "headway" or self._used & {"$route", "route"} else []
        partition = f"PARTITION BY {', '.join(parts)} " if parts else ""
        return f"({seconds} - lag({seconds}) OVER ({partition}ORDER BY {seconds})) / 60 AS {word}"

    def _output(self, node: exp.Expr) -> str:
        """Expand a selected expression, and name its column after the program's words."""
        text = self._text(node)
        name = "_".join(re.findall(r"[a-z_]+", re.sub(r"\$\w+|distinct", "", node.sql("duckdb").lower())))
        if isinstance(node, exp.Star | exp.Alias) or name in (text, ""):
            return text
        return f"{text} AS {'answer' if isinstance(node, exp.Predicate) else identifier(name)}"

    def _tail(self, groups: list[str]) -> str:
        """Return the clauses that follow WHERE."""
        names = [name for name in ("having", "order", "limit", "offset") if self._select.args.get(name)]
        clauses = {name: self._text(self._select.args[name]).strip() for name in names}
        if self._outermost and "order" in clauses and clauses.get("limit") == "LIMIT 1" and "offset" not in clauses:
            # LIMIT 1 would hide a tie.
            del clauses["limit"]
            clauses["order"] = f"QUALIFY rank() OVER ({clauses['order']}) = 1"
        elif self._outermost and not {"order", "limit"} & set(clauses) and not self._is_one_row(groups):
            clauses["order"] = "ORDER BY ALL"
        return "".join([f" GROUP BY {', '.join(groups)}" * bool(groups), *(f" {each}" for each in clauses.values())])

    def _is_one_row(self, groups: list[str]) -> bool:
        return not groups and any(map(self._aggregates, self._select.expressions))

    def _is_distinct(self, groups: list[str], tail: str) -> bool:
        """Tell whether to remove duplicate rows. A list of times keeps them, as two vehicles may leave together."""
        lists_names = "ORDER BY ALL" in tail and not groups and not any(map(_is_time, self._select.expressions))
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
            return _opposite(self._text(node.this.unnest()))
        if isinstance(node, exp.Like) and (pattern := self._pattern(node.right)):
            return _finished(f"{self._text(node.left)} ILIKE {pattern}")
        if isinstance(node, exp.EQ | exp.NEQ) and isinstance(node.right, exp.Placeholder):
            equal = self._equality(node.left, self._meaning(node.right))
            return node if not equal else _finished(equal) if isinstance(node, exp.EQ) else _opposite(equal)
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
        if not self._has_subject:
            return node
        own = {} if node.name in self._subject.column_names else LANGUAGE.words
        if not (definition := (own | self._subject.words).get(node.name)):
            return node
        parsed = _parse(self._filled(definition))
        is_operand = isinstance(node.parent, exp.Binary) and not isinstance(node.parent, exp.Connector)
        return exp.paren(parsed) if is_operand and isinstance(parsed, exp.Binary) else parsed

    def _condition(self, meaning: Meaning) -> str:
        """Return a placeholder as a condition. A look-up of a station's own fields leaves out its platforms."""
        if meaning.kind != "stop" or self._subject.relation != "stops" or self._is_one_row([]):
            return meaning.condition
        about_platforms = self._used & {"location_type", "platform_code", "parent_station"}
        if about_platforms or self._select.find(exp.Not, exp.Anonymous):
            return meaning.condition
        return is_one_of("stop_id", meaning.ids)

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
        is_label = meaning.kind == "n" and key.endswith(("_id", "_code", "_name")) and key != "direction_id"
        return f"{self._text(left)} = {literal(meaning.words)}" if meaning.ids or is_label else ""

    def _needing(self, sql: str) -> str:
        self._needed |= {column.name for column in _parse(sql).find_all(exp.Column)}
        return sql

    def _has(self, condition: exp.Expr) -> str:
        if not (key := self._subject.key or min({"trip_id"} & self._subject.column_names, default="")):
            raise NotExpandable("its table has no calls")
        # Two routes share a station even if they use different platforms.
        key = "place_id" if key == "stop_id" and self._has_count else key
        self._has_count += 1
        self._needed.add(key)
        calls = exp.select(key).from_("calls").where(condition.copy())
        return f"{key} IN ({_Select(calls, self._context).sql()})"

    def _toward(self, node: exp.Expr) -> str:
        """From a named stop, a trip goes toward any stop at which it calls later. Otherwise it goes toward its end."""
        meaning = self._meaning(node)
        if meaning.kind != "stop":
            return self._needing(meaning.condition)
        others = [self._meaning(each) for each in self._select.find_all(exp.Placeholder) if each.name != node.name]
        if "stop_sequence" not in self._subject.column_names or all(each.kind != "stop" for each in others):
            return f"({' OR '.join(self._equality(exp.column(word), meaning) for word in ('terminus', 'headsign'))})"
        later = f"SELECT trip_id AS same_trip, stop_sequence AS later FROM calls WHERE {meaning.condition}"
        return f"EXISTS (FROM ({later} AND can_alight) WHERE same_trip = trip_id AND later > stop_sequence)"

    def _distance(self, node: exp.Expr) -> str:
        if not (position := self._meaning(node).position):
            raise NotExpandable(f'"{self._meaning(node).words}" has no position')
        return self._needing(f"metres_between(stop_lat, stop_lon, {position})")

    def _share(self, condition: exp.Expr) -> str:
        return f"100 * count_if({self._text(condition)}) / count(*)"
