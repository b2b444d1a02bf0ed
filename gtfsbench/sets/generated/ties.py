"""Find out whether a "which has the most" query has one answer on a feed."""

from sqlglot import TokenType, exp, tokenize

from gtfsbench.grounding.program.sql import parse_sql


def tie_breaks(sql: str) -> tuple[str, ...]:
    """Return two copies of a query that ends in `ORDER BY ... LIMIT 1`, which break a tie in opposite ways.

    If their results differ, the top row is tied and either answer could be defended. Other queries give none.
    """
    tree = parse_sql(sql) if "limit" in sql.lower() else None
    order, limit = (tree.args.get("order"), tree.args.get("limit")) if tree else (None, None)
    if not order or not isinstance(limit, exp.Limit) or limit.expression != exp.Literal.number(1):
        return ()
    if [key.this.sql().upper() for key in order.expressions] == ["ALL"]:
        return ()  # rows that tie in every column are the same row
    # The text is cut, not written anew from the tree, so that the rest of the query stays exactly as it is.
    start = max(token.start for token in tokenize(sql, read="duckdb") if token.token_type == TokenType.LIMIT)
    return tuple(f"{sql[:start]}\n, 1 {way} {sql[start:]}" for way in ("ASC", "DESC"))
