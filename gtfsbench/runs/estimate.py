"""What a plan would send and cost, worked out without sending anything."""

from collections.abc import Sequence
from functools import lru_cache

from gtfsbench.models.exchange import Message, ModelWrapper
from gtfsbench.models.prices import Prices
from gtfsbench.models.tokens import prompt_tokens
from gtfsbench.record import Record
from gtfsbench.runs.plan import Plan, Task, resampled


class Estimate(Record):
    """Of each question's first request. Repairs, a teacher and a model's hidden reasoning come on top."""

    questions: int
    requests: int  # those that neither the run nor the cache can answer
    prompt_tokens: int
    completion_tokens: int  # at most: every reply at its cap
    cost: float | None  # at most, likewise
    first_prompt: tuple[Message, ...]


def estimate(plan: Plan, unanswered: Sequence[Task], prices: Prices | None) -> Estimate:
    """Count the tokens of the first request of each task that the reply cache cannot answer."""
    count_tokens = lru_cache(maxsize=1024)(plan.model.count_tokens)  # a shared prefix is counted once
    requests = read = written = 0
    for task in unanswered:
        request = resampled(plan.mode.request(task.question), task.repeat)
        if not (isinstance(plan.model, ModelWrapper) and plan.model.cached(request)):
            requests += 1
            read += prompt_tokens(request, count_tokens)
            written += request.max_tokens
    return Estimate(
        questions=len(plan.tasks),
        requests=requests,
        prompt_tokens=read,
        completion_tokens=written,
        cost=prices.at_most(read, written) if prices else None,
        first_prompt=plan.mode.request(plan.tasks[0].question).messages if plan.tasks else (),
    )
