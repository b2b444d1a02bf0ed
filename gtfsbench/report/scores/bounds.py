"""Find a run's floor: the score of giving the same answer to every question."""

import json
from collections import Counter
from collections.abc import Sequence

from pydantic import JsonValue

from gtfsbench.grading.compare import is_answer
from gtfsbench.grading.verdict import Expected
from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary

_USUAL_GUESSES: tuple[JsonValue, ...] = (1, 0, None)
_COMMONEST = 8  # expected answers that are tried as the constant


class Bounds(Record):
    """Counts of questions, each taken once however often it was repeated."""

    questions: int
    floor: int  # that the best constant answer gets right
    constant: str  # that answer as JSON, or `decline`


def bounds(results: Sequence[ResultSummary]) -> Bounds | None:
    """Return the floor of the scored questions. Predictions are scored by their error, and have none."""
    questions = list({result.question_id: result for result in results if result.scored}.values())
    if not questions or any(question.figures for question in questions):
        return None
    counts = Counter(question.expected for question in questions)
    expected = [(Expected.model_validate_json(text), count) for text, count in counts.most_common() if text]
    commonest = Counter[str]()
    for each, count in expected:
        commonest[json.dumps(each.answer, ensure_ascii=False)] += count
    guesses = [text for text, _ in commonest.most_common(_COMMONEST)] + list(map(json.dumps, _USUAL_GUESSES))
    scores = {text: _constant_score(json.loads(text), expected) for text in guesses} | {"decline": counts[None]}
    constant = max(scores, key=scores.__getitem__)
    return Bounds(questions=len(questions), floor=scores[constant], constant=constant)


def _constant_score(answer: JsonValue, expected: Sequence[tuple[Expected, int]]) -> int:
    return sum(count for each, count in expected if is_answer(each, answer))
