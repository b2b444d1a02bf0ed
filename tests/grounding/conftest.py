from datetime import datetime

import pytest

from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve


@pytest.fixture(scope="session")
def index(shared_talk):
    """Of the demo feed with some odd names added. It covers 2026 and 2027."""
    return shared_talk.index


@pytest.fixture
def read(index):
    """Resolve a question, by default at 08:10 on Wednesday 23 December 2026."""
    return lambda text, now="2026-12-23T08:10": resolve(index, Query(text, now=datetime.fromisoformat(now)))
