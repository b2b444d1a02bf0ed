"""Check a set's answers against its reference programs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gtfsbench.execute.program import Execution, Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.compare import answer_from_rows, grade_rows
from gtfsbench.grading.verdict import Expected
from gtfsbench.sets.official import retrieval, understanding
from gtfsbench.sets.question import Question, QuestionSet
from gtfsbench.terminal import progress

_MAX_ROWS = 1_000_000


def recorded_verdicts(name: str) -> Mapping[str, retrieval.Check | understanding.Check]:
    """Return our model-labelled verdicts on a set's published answers, by question id. Most sets have none."""
    if name == retrieval.NAME:
        return retrieval.read_checks()
    return understanding.read_checks() if name == understanding.NAME else {}


def recheck(
    question_set: QuestionSet, feed: LoadedFeed | None, sandbox: Sandbox, timeout: float
) -> Iterator[tuple[str, int, str | None]]:
    """Run the programs of each question that has some. Yield its id, their number, and any problem with its answer."""
    checks = retrieval.read_checks() if question_set.name == retrieval.NAME else {}
    questions = [(question, question.reference) for question in question_set.questions if question.reference]
    with progress("Running references", len(questions)) as advance:
        for question, reference in questions:
            programs = [reference, *question.other_references]
            if check := checks.get(question.id):
                programs += [Program(language="python", text=each.pandas) for each in check.readings if each.pandas]
            variables = None if question_set.uses_feed else {"question": question.question}
            run = partial(sandbox.run, feed=feed, variables=variables, timeout=timeout, max_rows=_MAX_ROWS)
            yield question.id, len(programs), _problem(question, list(map(run, programs)))
            advance()


def _problem(question: Question, executions: Sequence[Execution]) -> str | None:
    """Describe a program that gives no accepted answer, or an accepted answer that no program gives."""

    def gives(execution: Execution, expected: Expected) -> bool:
        return grade_rows(expected, execution.rows, truncated=execution.truncated).outcome == "correct"

    for execution in executions:
        if execution.status != "ok":
            return f"A reference failed ({execution.status}): {execution.error}"
        if not gives(execution, question):
            return f"A reference gives {_brief(answer_from_rows(execution.rows))}, not {_brief(question.answer)}."
    for answer in (question.answer, *question.alternatives) if question.other_references else ():
        alone = question.model_copy(update={"answer": answer, "alternatives": ()})
        if not any(gives(execution, alone) for execution in executions):
            return f"No reference gives the accepted answer {_brief(answer)}."
    return None


def _brief(answer: object) -> str:
    text = json.dumps(answer, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}..."
