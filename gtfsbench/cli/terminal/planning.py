"""The tables of `feed summary` and `feed diff`, in the terminal and as JSON."""

from pydantic_core import to_jsonable_python

from gtfsbench.cli.options import print_json
from gtfsbench.cli.terminal.table import table_text
from gtfsbench.feed.planning.tables import Tables
from gtfsbench.terminal import console, printable


def show_tables(tables: Tables) -> None:
    """Show each table under its heading."""
    for place, (heading, table) in enumerate(tables.items()):
        console().out("\n" * bool(place) + printable(heading), style="bold")
        console().out(table_text(table.columns, to_jsonable_python(table.rows), null=""))


def print_tables_as_json(tables: Tables) -> None:
    """Print an object with a list of records for each table."""
    print_json(to_jsonable_python({name: table.records() for name, table in tables.items()}))
