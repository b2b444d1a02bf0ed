"""Grade a question's attempts, and build its result."""

from gtfsbench.models.replay import repeat_id
from gtfsbench.modes import zs
from gtfsbench.modes.attempt import Solution
from gtfsbench.modes.mcq import mode as mcq
from gtfsbench.modes.ps import mode as ps
from gtfsbench.runs.records import Result
from gtfsbench.sets.question import ModeName, Question

_GRADERS = {"ps": ps.grade, "zs": zs.grade, "mcq": mcq.grade}


def graded(mode: ModeName, question: Question, solution: Solution, repeat: int = 1) -> Result:
    """Grade a solution, and total its tokens and time."""
    attempts = solution.attempts
    verdict = _GRADERS[mode](question, solution.final)
    published_correct = None
    if question.published:
        as_published = question.model_copy(update=dict(question.published))
        published_correct = _GRADERS[mode](as_published, solution.final).outcome == "correct"
    return Result(
        id=repeat_id(question.id, repeat),
        repeat=repeat,
        category=question.category,
        expected=question.answer,
        **dict(verdict),
        published_correct=published_correct,
        prompt_tokens=sum(attempt.reply.prompt_tokens for attempt in attempts),
        completion_tokens=sum(attempt.reply.completion_tokens for attempt in attempts),
        seconds=sum(a.reply.seconds + (a.execution.seconds if a.execution else 0) for a in attempts),
        question=question,
        declined=solution.final.declined is not None,
        **dict(solution),
    )
