"""The tables of a report, in a form that every format can show."""
