"""Set aside the rows of a user's sheet that are not data: totals, which would double every sum, and units."""

import re

from gtfsbench.feed.own_columns import TextSheet, is_id
from gtfsbench.formats.sql import identifier, literal

_TOTAL = (
    r"(grand |sub[- ]?)?totals?|sum|summe|gesamt|insgesamt|gesamtergebnis|totaal|totale|total général|合計|合计|小計"
)
_IN_PLACE_OF_ID = rf"(?i)(^|\s)({_TOTAL})\W*$|^(all( \w+)?|system(wide)?|average|mean)\W*$"
_LABEL = rf"{_IN_PLACE_OF_ID}|^({_TOTAL})[\s:(]"
_UNIT = r"(?i)[(\[]\D*[)\]]|[^\pL\pN]+|km|mi(les)?|min(utes)?|hours|count|usd|eur|gbp"


def remove_units(sheet: TextSheet) -> None:
    """Delete the first row if it holds only units, such as `$` and `(km)`."""
    units = (f"coalesce(regexp_full_match({identifier(name)}, '{_UNIT}'), true)" for name in sheet.names)
    if sheet.values(f"DELETE FROM {sheet.table} WHERE rowid = 0 AND {' AND '.join(units)} RETURNING 1"):
        sheet.notices.append(f"{sheet.file}: set aside the row of units under the header.")


def remove_totals(sheet: TextSheet) -> None:
    """Delete the rows of totals, with a notice.

    A stop or a category can be called "Total" too, so a label counts only if its row holds the sums of other rows, or
    if it stands in place of an id, or if it is the bare word in the first column.
    """
    for place, name in enumerate(sheet.names):
        column = identifier(name)
        # Most cells are numbers, which this comparison rules out faster than the pattern does.
        labelled = f"({column} >= 'A' OR contains({column}, ' ')) AND regexp_matches({column}, {literal(_LABEL)})"
        labels = [label for (label,) in sheet.values(f"SELECT DISTINCT {column} FROM {sheet.table} WHERE {labelled}")]
        if not (labels := sorted(set(labels) - _feed_names(sheet, labels))):
            continue
        if not sheet.values(f"FROM {sheet.table} WHERE NOT coalesce({labelled}, false) LIMIT 1"):
            continue  # every row has such a label, so there is nothing that they could be the totals of
        pattern = _IN_PLACE_OF_ID if is_id(name) else rf"(?i)^({_TOTAL})\W*$"
        certain = [label for label in labels if (is_id(name) or place == 0) and re.search(pattern, label)]
        if certain != labels and _hold_sums(sheet, _among(column, labels), name):
            certain = labels
        if certain:
            _delete(sheet, _among(column, certain), f"such as '{certain[0]}' in '{name}'")
        if kept := [label for label in labels if label not in certain and re.search(f"(?i){_TOTAL}", label)]:
            sheet.notices.append(f"{sheet.at(name, kept[0])} is kept as data, since its row is not the sum of others.")
    last_row = f"rowid = (SELECT max(rowid) FROM {sheet.table}) AND {identifier(sheet.names[0])} IS NULL"
    if sheet.values(f"FROM {sheet.table} WHERE {last_row}") and _hold_sums(sheet, last_row, sheet.names[0]):
        _delete(sheet, last_row, "the last, which has no label")


def _among(column: str, labels: list[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, labels))})"


def _feed_names(sheet: TextSheet, labels: list[str]) -> set[str]:
    """Return the labels that are the id or the name of one of the feed's stops or routes."""
    names = """SELECT unnest([stop_id, stop_code, stop_name]) AS name FROM stops
        UNION SELECT unnest([route_id, route_short_name, route_long_name]) FROM routes"""
    return {name for (name,) in sheet.values(f"FROM ({names}) WHERE {_among('name', labels)}")} if labels else set()


def _hold_sums(sheet: TextSheet, is_total: str, label_column: str) -> bool:
    """Whether, in some column, most of these rows hold the sum of the rows just above, just below, or of all others."""
    for name in sheet.names:
        if name == label_column or is_id(name):
            continue
        for mark in ".,":
            digits = f"replace(regexp_replace({identifier(name)}, '[^-0-9{mark}]', '', 'g'), ',', '.')"
            [(share,)] = sheet.values(f"""
                WITH flagged AS (
                    SELECT rowid AS place, ({is_total}) IS TRUE AS is_total, TRY_CAST({digits} AS DOUBLE) AS amount
                    FROM {sheet.table}),
                cells AS (SELECT *, sum(is_total::INTEGER) OVER (ORDER BY place) AS part FROM flagged),
                parts AS (
                    SELECT part, sum(amount) AS total, count(amount) AS size FROM cells WHERE NOT is_total GROUP BY 1)
                SELECT avg(coalesce(abs(amount) > 0 AND list_min([abs(amount - above.total), abs(amount - below.total),
                    abs(amount - (SELECT sum(total) FROM parts))]) <= 1e-9 * abs(amount), false)::INTEGER)
                FROM cells LEFT JOIN parts above ON above.part = cells.part - 1 AND above.size > 1
                    LEFT JOIN parts below ON below.part = cells.part AND below.size > 1
                WHERE is_total AND (above.size IS NOT NULL OR below.size IS NOT NULL)
            """)
            if (share or 0) > 0.5:
                return True
    return False


def _delete(sheet: TextSheet, rows: str, which: str) -> None:
    [(count,)] = sheet.values(f"DELETE FROM {sheet.table} WHERE {rows}")
    sheet.notices.append(f"{sheet.file}: set aside {count:,} row(s) of totals ({which}), so that sums count once.")
