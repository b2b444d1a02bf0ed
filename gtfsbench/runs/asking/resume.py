"""Find the folder of a run, and check that a folder holds the same run."""

import re
from contextlib import suppress
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.modes.recipe_files import is_recipe_file
from gtfsbench.record import digest
from gtfsbench.runs.folder import Run
from gtfsbench.runs.options.settings import flag
from gtfsbench.runs.records import RunInfo

_CHANGED = {
    "questions": "the questions",
    "answers": "the expected answers",
    "feed": "the feed's content",
    "prompts": "the prompts",
    "model": "the model's weights, endpoint or replayed replies",
}


def default_folder(parent: Path, info: RunInfo) -> Path:
    """Return a folder under `parent` that only this run gets, so that repeating a command resumes it."""
    settings = info.settings
    set_name = Path(settings.set).stem if Path(settings.set).suffix else settings.set
    words = (settings.mode, set_name, settings.model, Path(settings.recipe or "").stem)
    name = "-".join(re.sub(r"[^\w.]+", "-", word)[-40:].strip("-") for word in words if word)
    folder = parent / f"{name}-{digest([settings.model_dump(exclude_defaults=True), info.fingerprints])[:8]}"
    # Renaming a feed or a question file changes the name, so look for a folder with the same content.
    for other in () if folder.exists() else sorted(parent.glob(f"{settings.mode}-*/run.json")):
        with suppress(InputError):
            if not differences(Run(other.parent).info, info):
                return other.parent
    return folder


def differences(stored: RunInfo, planned: RunInfo) -> list[str]:
    """List the differences that keep the planned run from resuming the stored one."""
    changed = [name for name in _CHANGED if stored.fingerprints.get(name) != planned.fingerprints.get(name)]
    # A file or a model may have another name, so long as the content is the same.
    contents = {"feed": "feed", "set": "questions", "model": "model"}
    if all(is_recipe_file(info.settings.recipe) for info in (stored, planned)):
        contents["recipe"] = "prompts"
    same_content = {name for name, content in contents.items() if content not in changed}
    settings = [
        f"{flag(name)} was {_shown(old)} and is now {_shown(new)}"
        for name, old in stored.settings
        if old != (new := getattr(planned.settings, name)) and name not in same_content
    ]
    return settings or [f"{_CHANGED[name]} changed" for name in changed]


def _shown(value: object) -> str:
    return "not set" if value in (None, (), {}) else str(value)
