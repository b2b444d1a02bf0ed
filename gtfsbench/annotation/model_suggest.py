"""Ask a model why each answer failed."""

import asyncio
import re
from collections.abc import Iterator, Sequence

from gtfsbench.annotation.annotator import as_annotation
from gtfsbench.annotation.case import describe
from gtfsbench.annotation.codebook import Codebook, category_name
from gtfsbench.annotation.suggest import Suggestion
from gtfsbench.annotation.workload import Item
from gtfsbench.formats.reasoning import without_reasoning
from gtfsbench.models.exchange import Message, Model, Request
from gtfsbench.runs.records import Result
from gtfsbench.terminal import notice, progress

_TASK = """A model failed a question. Find the main cause of the failure, among these categories:

{categories}

Give the cause in one sentence. Then end with the line "Category: NAME"."""
_LONGEST_PART = 3_000


async def suggest_with(model: Model, items: Sequence[Item]) -> None:
    """Ask the model about each failure that it has not yet been asked about, and save each reply as it comes."""
    waiting = [item for item in items if item.annotator.needs_suggestion(item.result, model.name, "model")]
    errors: list[str] = []

    async def work(queue: Iterator[Item]) -> None:
        for annotator, result in queue:
            reply = await model.reply(_request(result, annotator.codebook))
            if reply.finish == "api-error":
                errors.append(reply.error or "")
            else:
                suggestion = _read(reply.text, annotator.codebook)
                annotator.save([as_annotation(result, suggestion, model.name, "model")])
            advance()

    try:
        with progress(f"Asking {model.name} about {len(waiting):,} failures", len(waiting)) as advance:
            queue = iter(waiting)
            await asyncio.gather(*(work(queue) for _ in range(model.concurrency)))
    finally:
        await model.close()
    if errors:
        notice(f"{len(errors):,} requests failed ({errors[0]}). The same command sends them again.")


def _request(result: Result, codebook: Codebook) -> Request:
    listed = "\n".join(f"- {name}: {category.definition}" for name, category in codebook.items())
    parts = [f"## {name}\n{text[:_LONGEST_PART]}" for name, text in describe(result)._asdict().items() if text]
    system = Message(role="system", content=_TASK.format(categories=listed))
    return Request(messages=(system, Message(role="user", content="\n\n".join(parts))), shared=1)


def _read(reply: str, codebook: Codebook) -> Suggestion:
    text = without_reasoning(reply)
    cause, *named = re.split(r"\bcategory[\s*]*:", text, flags=re.IGNORECASE)
    name = category_name((named[-1] if named else text).strip(" *\n").partition("\n")[0].strip("*`'\". "))
    return Suggestion(name if name in codebook else None, cause.strip("* \n"))
