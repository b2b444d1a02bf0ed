"""Work out what results cost in tokens, money and time."""

from collections.abc import Sequence

from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary


class Cost(Record):
    """An average cost. Cached replies count in full, so that the order in which runs were made does not matter."""

    tokens: float | None  # null for a baseline or a replay that recorded none
    money: float | None  # null unless every result has a price
    seconds: float | None


def cost_of(results: Sequence[ResultSummary], divisor: int) -> Cost | None:
    """Divide the cost of all the scored results by `divisor`, such as the number of right answers."""
    scored = [result for result in results if result.scored]
    if not divisor:
        return None
    tokens = sum(result.prompt_tokens + result.completion_tokens for result in scored)
    prices = [result.full_cost for result in scored]
    return Cost(
        tokens=tokens / divisor or None,
        money=None if None in prices else sum(filter(None, prices)) / divisor,
        seconds=sum(result.seconds for result in scored) / divisor if tokens else None,
    )
