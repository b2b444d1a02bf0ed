"""Finding the folder of a run, and checking that a folder holds the same run."""

import re
from contextlib import suppress
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.record import digest
from gtfsbench.runs.folder import Run
from gtfsbench.runs.options import FIELDS, flag
from gtfsbench.runs.records import RunInfo

# These count towards a folder's name only when they are set, so that earlier runs keep their folders.
_LATER_SETTINGS = ("repeats", "params", "reasoning_effort", "tables", "now")
_CHANGED = {
    "questions": "the questions",
    "answers": "the expected answers",
    "feed": "the feed's content",
    "prompts": "the prompts",
    "model": "the model's weights, endpoint or replayed replies",
}


def default_folder(parent: Path, info: RunInfo) -> Path:
    """A folder under `parent` that only the same run gets, so that repeating a command resumes it."""
    settings = info.settings
    set_name = Path(settings.set).stem if Path(settings.set).suffix else settings.set
    words = (settings.mode, set_name, settings.model, Path(settings.recipe or "").stem)
    name = "-".join(re.sub(r"[^\w.]+", "-", word)[-40:].strip("-") for word in words if word)
    unset = {later for later in _LATER_SETTINGS if getattr(settings, later) == FIELDS[later].default}
    folder = parent / f"{name}-{digest([settings.model_dump(exclude=unset), info.fingerprints])[:8]}"
    # The same run has another name if its files have moved, or their paths were spelt another way.
    for other in () if folder.exists() else sorted(parent.glob(f"{settings.mode}-*/run.json")):
        with suppress(InputError):
            if not differences(Run(other.parent).info, info):
                return other.parent
    return folder


def differences(stored: RunInfo, planned: RunInfo) -> list[str]:
    """What keeps the planned run from going on in the stored one's folder."""
    changed = [name for name in _CHANGED if stored.fingerprints.get(name) != planned.fingerprints.get(name)]
    # A file may move, and a model may be named another way, so long as the content is the same.
    contents = {"feed": "feed", "set": "questions", "model": "model"}
    if all((info.settings.recipe or "").endswith(".toml") for info in (stored, planned)):
        contents["recipe"] = "prompts"
    same_content = {name for name, content in contents.items() if content not in changed}
    settings = [
        f"{flag(name)} was {_shown(old)} and is now {_shown(new)}"
        for name, old in stored.settings
        if old != (new := getattr(planned.settings, name)) and name not in same_content
    ]
    if stored.settings.model == planned.settings.model == "local" and stored.model_title != planned.model_title:
        settings.append(f"--model local was {stored.model_title} and is now {planned.model_title} (use local:NAME)")
    return settings or [f"{_CHANGED[name]} changed" for name in changed]


def _shown(value: object) -> str:
    return "not set" if value in (None, (), {}) else str(value)
