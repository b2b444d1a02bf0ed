"""A run in a report, with its results, its figures and its levels."""

from gtfsbench.report.error_counts import count_errors
from gtfsbench.report.factors import Levels
from gtfsbench.report.scores.result_summary import VARIANTS, read_results
from gtfsbench.report.scores.score import Breakdown
from gtfsbench.report.summary import Summary
from gtfsbench.runs.folder import Run


class Entry:
    """A run in a report. The JSON and the CSV refer to it by its key: A, B, C and so on."""

    def __init__(self, run: Run, place: int, levels: Levels, label: str) -> None:
        self.run, self.info, self.key, self.levels, self.label = run, run.info, _key(place), levels, label
        self.results = read_results(run)
        self.by_id = {result.id: result for result in self.results}
        self.summary = Summary(run, self.results)
        self.errors = count_errors(run, self.results)

    @property
    def views(self) -> dict[str, Breakdown]:
        """Its scores under other gradings, the annotators' included, and the scores of its parts."""
        summary, plain = self.summary, self.summary.robust_plain
        named = {
            "lenient": summary.lenient,
            "published answers": summary.published,
            "the authors' own grades": summary.authors,
            "robust": summary.robust,
            "plain, on the same questions": plain if plain and plain.scored != summary.scored else None,
            **(self.errors.views() if self.errors else {}),
            **{name: summary.variants.get(kind) for kind, name in VARIANTS.items()},
            "with every file needed": summary.files.get("present"),
            "needing a file left out": summary.files.get("left-out"),
        }
        return {name: each for name, each in named.items() if each}

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting its score."""
        summary, errors = self.summary, self.summary.outcomes.get("api-error", 0)
        unlabelled = summary.total - summary.scored - errors
        failed = "Questions with no reply to replay" if summary.is_replay else "API errors"
        found = {
            "This is a baseline, not a model's score.": summary.is_baseline,
            "This is a replay: its replies were made elsewhere, and no model was called.": summary.is_replay,
            f"Unfinished: {summary.total:,} of {summary.planned:,} questions have a result, and they are not a fair "
            "sample. Repeat the run's command to finish it.": summary.total < summary.planned,
            f"Only part of a run. Missing shards: {', '.join(summary.missing_shards)}.": summary.missing_shards,
            f"{failed}: {errors:,}, which are left out of the accuracy.": errors,
            "No reply showed reasoning, so the server may have ignored --reasoning-effort.": summary.effort_unseen,
            f"Questions without a known answer: {unlabelled:,}, which are not scored.": unlabelled,
        }
        return [warning for warning, holds in found.items() if holds]


def _key(place: int) -> str:
    return (_key(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
