"""A paragraph for a paper's methods section, from what the runs recorded."""

from collections.abc import Callable, Iterable, Sequence

from gtfsbench.report import titles
from gtfsbench.report.comparison import Entry
from gtfsbench.runs.folder import Run
from gtfsbench.sets.catalogue import needs_feed

_MODES = {
    "ps": "wrote a program whose result was its answer",
    "zs": "read the feed's files and stated its answer",
    "mcq": "chose among options",
}
_TRACKS = {"views": "with gtfsbench's views and macros", "raw": "on the raw tables only"}
_SAID_ELSEWHERE = ("feed", "gold", "seed", "limit", "repeats", "temperature", "language", "shard")


def methods_paragraph(entries: Sequence[Entry]) -> str:
    """What was run, on what, when and how it was scored. Nothing is said that a run did not record."""
    infos = [entry.run.info for entry in entries]
    libraries = _distinct(
        f"{name} {version}" for info in infos for name, version in info.libraries.items() if name != "gtfsbench"
    )
    versions = _listed(info.libraries.get("gtfsbench", info.version) for info in infos)
    sentences = [
        f"We used gtfsbench {versions} ({', '.join(libraries)})." if libraries else f"We used gtfsbench {versions}.",
        f"The questions were {_listed(map(_questions, entries), '; ')}.",
        *_by_subject(entries, lambda entry: _method(entry.run)),
        *_by_subject(entries, lambda entry: _source(entry.run)),
        *_scoring(entries),
    ]
    return " ".join(sentences)


def _questions(entry: Entry) -> str:
    info, summary = entry.run.info, entry.summary
    settings, feed = info.settings, titles.feed_name(info)
    facts = [titles.set_identity(info)]
    facts += [f"seed {settings.seed}"] if needs_feed(settings.set) or summary.sample else []
    facts += [f"graded by the {summary.gold} answers"] if summary.gold else []
    size = f"{'a sample of ' if summary.sample else ''}{info.planned // settings.repeats:,}"
    return f"{size} from {titles.short(settings.set)}{f' on {feed}' if feed else ''} ({', '.join(facts)})"


def _by_subject(entries: Sequence[Entry], predicate: Callable[[Entry], str]) -> list[str]:
    """A sentence for each thing that is said, with all the models that it is said of."""
    subjects: dict[str, list[str]] = {}
    for entry in entries:
        subjects.setdefault(predicate(entry), []).append(titles.model_name(entry.run))
    return [f"{_listed(names)} {said}." for said, names in subjects.items() if said]


def _method(run: Run) -> str:
    info, track = run.info, titles.track(run.info)
    settings = info.settings
    details = [f"recipe {titles.short(settings.recipe)}"] if settings.recipe else []
    # A replay's replies may have been made with any prompt and any settings.
    if not (info.is_replay or info.is_baseline):
        details += [{"sql": "asked for SQL", "python": "asked for Python"}.get(settings.language or "", "")]
        details += [_temperature(run), *titles.chosen_settings(settings, ignoring=_SAID_ELSEWHERE)]
        details += [f"seed {settings.seed}"] if settings.seed else []
    said = _MODES[settings.mode] + (f", {_TRACKS[track]}" if track else "")
    said += f", {settings.repeats} times for each question" if settings.repeats > 1 else ""
    return f"{said} ({', '.join(filter(None, details))})" if any(details) else said


def _temperature(run: Run) -> str:
    """As it was sent in a first request: a server may have refused the one that was asked for."""
    first = next((r.attempts[0] for r in run.results() if r.attempts and r.outcome != "api-error"), None)
    if first is None:
        return ""
    sent = first.reply.sent.get("temperature") if first.reply.sent else first.request.temperature
    return f"temperature {sent:g}" if isinstance(sent, int | float) else "the server's default temperature"


def _source(run: Run) -> str:
    info = run.info
    if info.is_replay:
        return "was not called: replies that were made elsewhere were replayed"
    if info.is_baseline:
        return "is a baseline, not a model"
    days = sorted(info.reply_dates)
    when = f"between {days[0]} and {days[-1]}" if len(days) > 1 else f"on {days[0]}" if days else ""
    when = f"replied {when}" if when else f"was run from {info.created[:10]}"
    return when + (f", and was named {_listed(info.served_models)} by its server" if info.served_models else "")


def _scoring(entries: Sequence[Entry]) -> list[str]:
    summaries = [entry.summary for entry in entries]
    backends = _listed(name for summary in summaries for name in (summary.sandbox or "").split(", ") if name)
    errors = sum(summary.outcomes.get("api-error", 0) for summary in summaries)
    sentences = {
        f"Programs ran in the {backends} sandbox.": backends,
        "Answers were graded by fixed rules, and an answer that could not be read counted as a failure.": True,
        "Scores are strict: a result had to be the answer and nothing more.": any(s.lenient for s in summaries),
        f"Requests that got no reply ({errors:,}) are left out of the accuracy.": errors,
        "With repeats, the accuracy is the mean over them.": any(s.repeats for s in summaries),
        "Intervals are 95% Wilson intervals, with a question's repeats and variants, and the questions of one "
        "template, taken as one cluster.": True,
        "Not every run is finished.": not all(summary.complete for summary in summaries),
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    """The distinct names, as in "a, b and c"."""
    *others, last = _distinct(names) or [""]
    return f"{separator.join(others)} and {last}" if others else last
