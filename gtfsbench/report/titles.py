"""What a run is called, and what a reader must know before quoting it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from gtfsbench.report.summary import Summary
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Settings
from gtfsbench.sets.catalogue import needs_feed

_ALWAYS = ("mode", "recipe")


def key_of(place: int) -> str:
    """A to Z, then AA."""
    return (key_of(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def model_name(run: Run) -> str:
    name = run.info.model_title or run.info.settings.model
    return f"{name} (baseline)" if run.info.is_baseline and not name.startswith("baseline:") else name


def set_name(run: Run) -> str:
    return _short(run.info.settings.set)


def labels(runs: Sequence[Run]) -> list[str]:
    """The model, mode and recipe, and any setting that tells a run from others of the same three."""
    heads = [", ".join(filter(None, (model_name(r), *(getattr(r.info.settings, n) for n in _ALWAYS)))) for r in runs]
    names = []
    for run, head in zip(runs, heads, strict=True):
        alike = [other.info.settings for other, its in zip(runs, heads, strict=True) if its == head]
        differing = [
            _setting(name, value)
            for name, value in run.info.settings
            if name != "shard" and value not in (None, ()) and any(getattr(s, name) != value for s in alike)
        ]
        names.append(", ".join([head, *filter(None, differing)]))
    uses = Counter(names)
    return [
        f"{name} ({run.path.resolve().name})" if uses[name] > 1 else name for run, name in zip(runs, names, strict=True)
    ]


def settings_line(run: Run) -> str:
    """Every setting that is not the default, beyond those in a label."""
    chosen = [
        _setting(name, value)
        for name, value in run.info.settings
        if name not in ("model", "base_url", *_ALWAYS) and value != Settings.model_fields[name].default
    ]
    return ", ".join([*chosen, *([f"sandbox {run.info.sandbox}"] if run.info.sandbox else [])])


def status(run: Run, summary: Summary) -> str:
    """A few words that go wherever the run's scores go."""
    limit = run.info.settings.limit or 0
    # A generated set has no whole to be a sample of, and a limit above a set's size takes all of it.
    sampled = limit and not needs_feed(run.info.settings.set) and (summary.planned >= limit or summary.missing_shards)
    states = {
        "baseline, not a model": summary.is_baseline,
        "unfinished": summary.total < summary.planned,
        "shards missing": summary.missing_shards,
        f"sample of {limit:,}": sampled,
    }
    return "; ".join(state for state, holds in states.items() if holds)


def warnings(summary: Summary) -> list[str]:
    found = []
    if summary.is_baseline:
        found.append("This is a baseline, not a model's score.")
    if summary.total < summary.planned:
        found.append(
            f"Unfinished: {summary.total:,} of {summary.planned:,} questions have a result, and they are no fair "
            "sample. Repeat the run's command to finish it."
        )
    if summary.missing_shards:
        found.append(f"Only part of a run. Missing shards: {', '.join(summary.missing_shards)}.")
    if errors := summary.outcomes.get("api-error", 0):
        found.append(f"API errors: {errors:,}, which are left out of the accuracy.")
    if unlabelled := summary.total - summary.scored - errors:
        found.append(f"Questions without a known answer: {unlabelled:,}, which are not scored.")
    return found


def _setting(name: str, value: object) -> str:
    if isinstance(value, bool):
        return name if value else ""
    if isinstance(value, tuple):
        value = ("/" if name == "shard" else "+").join(map(str, value))
    return f"{name.replace('_', '-')} {_short(str(value))}"


def _short(name: str) -> str:
    return PurePath(name).name if PurePath(name).is_absolute() else name
