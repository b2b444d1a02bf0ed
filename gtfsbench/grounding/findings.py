"""Typed findings: where a program differs from its question or from the feed."""

from gtfsbench.record import Record


class Finding(Record):
    """A reason to doubt an answer. Code reads `kind`; `message` is for people and models. Runs store these."""

    kind: str
    message: str
