"""Work out what results cost in tokens, money and time."""

from collections.abc import Sequence

from gtfsbench.report.scores.result_summary import ResultSummary


class Cost:
    """The cost of all the scored results, divided by a number such as that of the right answers.

    Cached replies count in full, so that the order in which runs were made does not matter.
    """

    def __init__(self, results: Sequence[ResultSummary], divisor: int) -> None:
        scored = [result for result in results if result.scored] if divisor else []
        tokens = sum(result.prompt_tokens + result.completion_tokens for result in scored)
        self.tokens = tokens / divisor if tokens else None  # a baseline or a replay may have recorded none
        self.seconds = sum(result.seconds for result in scored) / divisor if tokens else None
        units = {None if result.full_cost is None else result.unit for result in scored}
        self.unit = units.pop() if len(units) == 1 else None
        self.money = sum(result.full_cost or 0 for result in scored) / divisor if self.unit else None
