import duckdb
import pytest

from gtfsbench.sets.generated.ties import tie_breaks

TIED = "(VALUES ('a', 2), ('b', 2)) t(name, size)"


@pytest.mark.parametrize(
    ("sql", "winners"),
    [
        (f"SELECT name FROM {TIED} ORDER BY size DESC -- the largest\nLIMIT 1", {"a", "b"}),
        (f"SELECT name FROM (FROM {TIED} LIMIT 2) ORDER BY size LIMIT 1 -- ORDER BY size LIMIT 1", {"a", "b"}),
        (f"SELECT name FROM {TIED} ORDER BY ALL LIMIT 1", set()),
        (f"SELECT name FROM (FROM {TIED} ORDER BY size) LIMIT 1", set()),
        (f"SELECT row_number() OVER (ORDER BY size) FROM {TIED} LIMIT 1", set()),
    ],
)
def test_every_tie_break_is_valid_sql(sql, winners):
    assert {duckdb.connect().execute(query).fetchone()[0] for query in tie_breaks(sql)} == winners
