"""Parse a program in either language."""

from gtfsbench.execute.program import Program
from gtfsbench.grounding.program.python import read_python
from gtfsbench.grounding.program.reading import ParsedProgram
from gtfsbench.grounding.program.sql import read_sql

_LONGEST = 20_000  # characters
_MOST = 40  # filters, and dates


def read_program(program: Program) -> ParsedProgram:
    """Return what the program reads and filters on. If it is too long or not valid, `parsed` is false."""
    reading = ParsedProgram()
    if len(program.text) > _LONGEST:
        return ParsedProgram(parsed=False)
    try:
        (read_sql if program.language == "sql" else read_python)(program.text, reading)
    except RecursionError:
        return ParsedProgram(parsed=False)
    reading.filters = list(dict.fromkeys(reading.filters))[:_MOST]
    # An id may look like a date.
    ids = {str(value) for each in reading.filters if each.column.endswith("_id") for value in each.values}
    reading.dates = [day for day in reading.dates if not {f"{day:%Y%m%d}", str(day)} & ids][:_MOST]
    return reading
