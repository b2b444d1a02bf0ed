"""Find a run's floor: the score of giving the same answer to every question."""

import json
from collections import Counter
from collections.abc import Sequence

from gtfsbench.grading.compare import is_answer
from gtfsbench.grading.verdict import Expected
from gtfsbench.report.scores.result_summary import ResultSummary

_USUAL_GUESSES = ("1", "0", "null")
_COMMONEST = 8  # expected answers that are tried as the constant


class Bounds:
    """The best constant answer, as JSON or `decline`, and how many questions it gets right. Repeats count once."""

    def __init__(self, scored: Sequence[ResultSummary]) -> None:
        counts = Counter({result.question_id: result.expected for result in scored}.values())
        expected = [(Expected.model_validate_json(text), count) for text, count in counts.most_common() if text]
        commonest = Counter[str]()
        for each, count in expected:
            commonest[json.dumps(each.answer, ensure_ascii=False)] += count
        guesses = {text: json.loads(text) for text in (*dict(commonest.most_common(_COMMONEST)), *_USUAL_GUESSES)}
        scores = {text: sum(n for each, n in expected if is_answer(each, guess)) for text, guess in guesses.items()}
        scores["decline"] = counts[None]
        self.questions = counts.total()
        self.constant, self.floor = max(scores.items(), key=lambda pair: pair[1])
