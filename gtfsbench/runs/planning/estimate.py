"""Work out what a plan would send and cost, without sending anything."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from gtfsbench.formats.atomic import write_atomically
from gtfsbench.models.cache import CachedModel
from gtfsbench.models.exchange import Message
from gtfsbench.models.prices import Prices
from gtfsbench.record import Record
from gtfsbench.runs.planning.plan import Plan, Task, resampled


class Estimate(Record):
    """The size and cost of each question's first request. Repairs, a teacher and hidden reasoning are extra."""

    questions: int
    requests: int  # those that neither the run nor the cache can answer
    prompt_tokens: int
    completion_tokens: int  # at most: every reply at its cap
    cost: float | None  # at most, with every reply at its cap
    first_prompt: tuple[Message, ...]


def estimate(plan: Plan, unanswered: Sequence[Task], prices: Prices | None) -> Estimate:
    """Count the tokens of the first request of each task that the reply cache cannot answer."""
    count_tokens = lru_cache(maxsize=1024)(plan.model.count_tokens)  # a shared prefix is counted once
    requests = (resampled(plan.mode.request(task.question), task.repeat) for task in unanswered)
    sizes = [
        (request.prompt_tokens(count_tokens), request.max_tokens)
        for request in requests
        if not (isinstance(plan.model, CachedModel) and plan.model.cached(request))
    ]
    return Estimate(
        questions=len(plan.tasks),
        requests=len(sizes),
        prompt_tokens=sum(read for read, _ in sizes),
        completion_tokens=sum(written for _, written in sizes),
        cost=math.fsum(prices.at_most(*size) for size in sizes) if prices else None,
        first_prompt=plan.mode.request(plan.tasks[0].question).messages if plan.tasks else (),
    )


def export_prompts(plan: Plan, file: Path) -> int:
    """Write the first request for each id as JSON Lines, in the form of OpenAI's API, and return their number."""
    lines = []
    for task in plan.tasks:
        request = plan.mode.request(task.question)
        line: dict[str, object] = {"id": task.id, "messages": [dict(message) for message in request.messages]}
        if request.completion:
            line["prompt"] = "".join(message.content for message in request.messages)
        line |= {"temperature": request.temperature, "max_tokens": request.max_tokens}
        lines.append(json.dumps(line | ({"stop": request.stop} if request.stop else {})) + "\n")
    write_atomically(file, "".join(lines).encode())
    return len(lines)
