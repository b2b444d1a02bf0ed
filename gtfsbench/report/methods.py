"""Write a paragraph for a paper's methods section, from what the runs recorded."""

from collections.abc import Callable, Sequence

from gtfsbench.formats.lists import listed
from gtfsbench.report import names
from gtfsbench.report.entry import Entry
from gtfsbench.report.factors import by_levels
from gtfsbench.runs.folder import Run
from gtfsbench.sets.catalogue import CATALOGUE, needs_feed, split_name

_MODES = {
    "ps": "wrote a program whose result was the answer",
    "zs": "read the feed's files and stated the answer",
    "mcq": "chose among options",
}
_TRACKS = {"views": "with gtfsbench's views and macros", "raw": "on the raw tables only"}
_SAID_ELSEWHERE = ("budget", "tables", "gold", "seed", "limit", "repeats", "temperature", "language", "shard")


def methods_paragraph(entries: Sequence[Entry], *, tests: int) -> str:
    """Say what was run, on what, when and how it was scored, as far as the runs recorded it."""
    infos = [entry.info for entry in entries]
    libraries = dict.fromkeys(
        f"{name} {version}" for info in infos for name, version in info.libraries.items() if name != "gtfsbench"
    )
    versions = listed(info.libraries.get("gtfsbench", info.version) for info in infos)
    sentences = [
        f"We used gtfsbench {versions} ({', '.join(libraries)})." if libraries else f"We used gtfsbench {versions}.",
        *(_questions(group) for group in by_levels(entries, ["set", "feed"])),
        *_trimming(entries),
        *_by_subject(entries, lambda entry: _method(entry.run)),
        *_by_subject(entries, lambda entry: _source(entry.run)),
        *_scoring(entries, tests),
    ]
    return " ".join(sentences)


def _questions(entries: Sequence[Entry]) -> str:
    """Describe the questions of one set on one feed."""
    infos, first = [entry.info for entry in entries], entries[0]
    sample = any(entry.summary.sample for entry in entries)
    facts = {
        "version": listed(info.set_version for info in infos if info.set_version),
        "fingerprint": listed(map(names.set_fingerprint, infos)),
        "seed": listed(str(info.settings.seed) for info in infos if sample or needs_feed(info.settings.set)),
    }
    sizes = listed(f"{info.planned // info.settings.repeats:,}" for info in infos)
    said = f"We asked {'a sample of ' if sample else ''}{sizes} questions from {first.levels['set']}"
    said += f" about {first.levels['feed']}" if "feed" in first.levels else ""
    said += f" ({'; '.join(f'{name} {fact}' for name, fact in facts.items() if fact)})."
    for lack, count in dict.fromkeys(pair for entry in entries for pair in entry.summary.left_out.items()):
        said += f" We left out {count:,} of the set's questions, for lack of {lack}."
    if (family := split_name(infos[0].settings.set)[0]) and not CATALOGUE[family].folder:
        said += " The questions are model-written"
        said += ": templates are filled from the feed, and programs compute the answers." if first.summary.feed else "."
    if golds := [entry.summary.gold for entry in entries if entry.summary.gold]:
        said += f" They were graded by the {listed(golds)} answers"
        said += " (the audit is model-labelled)." if set(golds) != {"published"} else "."
    return said


def _trimming(entries: Sequence[Entry]) -> list[str]:
    """Say how much of each feed the runs had, and how tokens were counted."""
    sentences = []
    for group in by_levels([e for e in entries if "feed" in e.levels], ["feed"]):
        infos = [entry.info for entry in group]
        budgets = [f"{info.settings.budget:,}" for info in infos if info.settings.budget and names.is_trimmed(info)]
        sentences.append(f"The data of {group[0].levels['feed']} was {listed(names.feed_extents(infos))}.")
        sentences += [f"The trims had to fit prompts of {listed(budgets)} tokens."] if budgets else []
    feeds = [entry.info.feed for entry in entries if entry.info.feed]
    if any(feed.trimmed for feed in feeds):
        sentences.append("A trim keeps whole trips, and the expected answers are those of the trimmed feed.")
    if tokenizers := [feed.tokenizer for feed in feeds if feed.tokenizer]:
        sentences.append(f"The feed's tokens were counted with the tokenizer {listed(tokenizers)}.")
    return sentences


def _by_subject(entries: Sequence[Entry], predicate: Callable[[Entry], str]) -> list[str]:
    """Write each distinct statement once, with all the models that it is true of as its subject."""
    subjects: dict[str, list[str]] = {}
    for entry in entries:
        subjects.setdefault(predicate(entry), []).append(names.model_name(entry.info))
    return [f"{listed(models)} {said}." for said, models in subjects.items() if said]


def _method(run: Run) -> str:
    info, track = run.info, names.track(run.info)
    settings = info.settings
    details = [f"recipe {names.short(settings.recipe)}"] if settings.recipe else []
    # A replay's replies may have been made with any prompt and any settings.
    if not (info.is_replay or info.is_baseline):
        details += [{"sql": "asked for SQL", "python": "asked for Python"}.get(settings.language or "", "")]
        details += [_temperature(run), *names.chosen_settings(settings, ignoring=_SAID_ELSEWHERE)]
        details += [f"seed {settings.seed}"] if settings.seed else []
    said = _MODES[settings.mode] + (f", {_TRACKS[track]}" if track else "")
    said += f", {settings.repeats} times for each question" if settings.repeats > 1 else ""
    return f"{said} ({', '.join(filter(None, details))})" if any(details) else said


def _temperature(run: Run) -> str:
    """Name the temperature that was really sent, since a server may refuse the one that was asked for."""
    first = next((r.attempts[0] for r in run.results() if r.attempts and r.outcome != "api-error"), None)
    if first is None:
        return ""
    sent = first.reply.sent.get("temperature") if first.reply.sent else first.request.temperature
    return f"temperature {sent:g}" if isinstance(sent, int | float) else "the server's default temperature"


def _source(run: Run) -> str:
    info = run.info
    if info.is_replay:
        return "was replayed from replies that were made elsewhere, and no model was called"
    if info.is_baseline:
        return "served as a baseline, with no model"
    days = sorted(info.reply_dates)
    when = f"between {days[0]} and {days[-1]}" if len(days) > 1 else f"on {days[0]}" if days else ""
    when = f"replied {when}" if when else f"ran from {info.created[:10]}"
    return when + (f", under the name {listed(info.served_models)}" if info.served_models else "")


def _scoring(entries: Sequence[Entry], tests: int) -> list[str]:
    summaries = [entry.summary for entry in entries]
    backends = listed(name for summary in summaries for name in (summary.sandbox or "").split(", ") if name)
    errors = sum(summary.outcomes.get("api-error", 0) for summary in summaries)
    lacking = sum(summary.scored - summary.with_data.scored for summary in summaries if summary.with_data)
    sentences = {
        f"Programs ran in the {backends} sandbox.": backends,
        "Answers were graded by fixed rules, and an answer that could not be read counted as a failure.": True,
        "Scores are strict: a result had to be the answer and nothing more.": any(s.lenient for s in summaries),
        f"Requests that got no reply ({errors:,}) are left out of the accuracy.": errors,
        f"Questions whose prompt was too long, or that need a file that was left out ({lacking:,}), are in the "
        "accuracy.": lacking,
        "With repeats, the accuracy is the mean over them.": any(s.repeats for s in summaries),
        "A question's repeats and variants, and the questions of one template, form one cluster. Intervals are 95% "
        "Wilson intervals in which each cluster is one observation.": True,
        "Runs that differ in one factor were compared by an exact two-sided permutation test on the clusters' paired "
        f"differences{f', with the Holm correction for {tests} tests' if tests > 1 else ''}.": tests,
        "Some runs that asked for a reasoning effort showed no reasoning.": any(s.effort_unseen for s in summaries),
        "Not every run is finished.": not all(summary.complete for summary in summaries),
    }
    return [sentence for sentence, holds in sentences.items() if holds]
