"""Write failures to an offline page for labelling. `label_import` reads the file that the page saves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gtfsbench.annotation.annotator import LONGEST_TEXT
from gtfsbench.annotation.case import describe
from gtfsbench.annotation.codebook import KEYS
from gtfsbench.annotation.feed_rows import rows_about
from gtfsbench.annotation.label_import import row_key
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.page import render_page
from gtfsbench.terminal import progress


def export_page(workload: Workload, items: Sequence[Item], path: Path, *, named: bool) -> None:
    """Write the page. Unless the author is `named`, it asks who is labelling, and holds nobody's own labels."""
    first, failures = workload.annotators[0], []
    with progress("Finding the rows that each question is about", len(items)) as advance:
        for item in items:
            failures.append(_failure(workload, item, named=named))
            advance()
    data = {
        "author": first.author if named else None,
        "by": first.by,
        "blind": workload.blind,
        "settling": workload.settling,
        "codebook": [{"name": name, **dict(category)} for name, category in workload.codebook.items()],
        "keys": KEYS,
        "longest": LONGEST_TEXT,
        "failures": failures,
    }
    write_atomically(path, render_page(Path(__file__).with_name("page") / "labels.html", title="Labels", data=data))


def _failure(workload: Workload, item: Item, *, named: bool) -> dict[str, Any]:
    annotator, result = item
    own, shown = annotator.own(result), {"author", "by", "time", "category", "note", "grade", "reason"}
    others = [each for each in annotator.current(result) if each.is_judgement and workload.settling]
    return {
        **describe(result)._asdict(),
        "id": result.id,
        "run": item.run_shown if workload.is_sweep else "",
        "key": row_key(item),
        "topic": result.category,
        "languages": [each and each.language for each in (result.final.program, result.question.reference)],
        "replies": [attempt.reply.text for attempt in result.attempts],
        "tables": rows_about(annotator.index, result.question) if annotator.index else [],
        "suggestions": [each.model_dump(include=shown) for each in annotator.suggestions(result)],
        "labels": [each.model_dump(include=shown) for each in others],
        "own": own.model_dump(include=shown) if named and own in annotator.current(result) else None,
    }
