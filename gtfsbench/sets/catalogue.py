"""List the named sets, and open a set by its name or its file."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, cast

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.record import Record
from gtfsbench.sets.question import ModeName, Question, QuestionSet
from gtfsbench.sets.spec_questions import read_spec_questions

Gold = Literal["audited", "published"]
DEFAULT_COUNT = 100
DEFAULT_SETS: dict[ModeName, str] = {"ps": "gtfs-queries", "zs": "gtfs-queries", "mcq": "gtfs-spec"}


class Listing(Record):
    """What is known of a set without opening it."""

    modes: tuple[ModeName, ...]
    summary: str
    folder: str | None = None  # of the data directory, for an official set
    parts: str | None = None  # what may follow the name and a slash
    generator: str | None = None  # a subclass of `Generator`, as MODULE:CLASS under `generated/`


CATALOGUE = {
    "gtfs-queries": Listing(
        modes=("ps", "zs"),
        summary="Model-written templates, filled from any feed",
        parts="development, held-out",
        generator="queries:QueriesGenerator",
    ),
    "gtfs-everyday": Listing(
        modes=("ps", "zs"),
        summary="Model-written, as riders and planners ask, on any feed",
        parts="development, reworded, held-out",
        generator="everyday:EverydayGenerator",
    ),
    "gtfs-hard": Listing(
        modes=("ps", "zs"),
        summary="Model-written questions of many steps, from any feed",
        generator="hard:HardGenerator",
    ),
    "gtfs-spec": Listing(modes=("mcq",), summary="Model-written questions on the GTFS reference"),
    "gtfs-retrieval": Listing(modes=("ps", "zs"), summary="'ChatGPT for GTFS': 88 on a CTA feed", folder="gtfs-llm"),
    "gtfs-understanding": Listing(
        modes=("mcq",), summary="'ChatGPT for GTFS': 195 on the reference, and their variants", folder="gtfs-llm"
    ),
    "stbench": Listing(
        modes=("mcq", "ps"), summary="Spatio-temporal analysis", folder="stbench", parts="a task, such as DD"
    ),
    "space2024": Listing(
        modes=("mcq",), summary="Spatial language, in Chinese", folder="space2024", parts="dev, train, test"
    ),
}


def split_name(name_or_file: str | Path) -> tuple[str | None, str | None]:
    """Split a name such as `stbench/DD` into a set of the catalogue and its part. A file has neither."""
    family, _, part = str(name_or_file).partition("/")
    if isinstance(name_or_file, Path) or family not in CATALOGUE or (part and Path(name_or_file).is_file()):
        return None, None
    return family, part or None


def needs_feed(name_or_file: str | Path) -> bool:
    """Return whether this set is generated from a feed."""
    family, _ = split_name(name_or_file)
    return family is not None and CATALOGUE[family].generator is not None


def official_paths(name: str) -> list[str]:
    """List the files that an official set, or a part of it, is read from."""
    from gtfsbench.sets.official.fetch import origins
    from gtfsbench.sets.official.stbench_tasks import TASKS, task_names

    family, part = split_name(name)
    _check_part(str(family), part)
    paths = list(origins()[str(CATALOGUE[str(family)].folder)].pins)
    if family == "stbench":
        # Training files are large and few need them, so they are left to their first use.
        tasks = [TASKS[task] for task in task_names(part)]
        examples = [f"datasets/{folder}/{task.key}.jsonl" for task in tasks for folder in ("icl", "cot")]
        return [path for task in tasks for path in task.paths()] + [path for path in examples if path in paths]
    # The paper's two sets share a folder. A split of SpaCE2024 needs all its files, for the examples and the licence.
    return [path for path in paths if ("understanding" in path) == (family == "gtfs-understanding")]


def open_set(
    name_or_file: str | Path,
    *,
    gold: Gold = "audited",
    feed: LoadedFeed | None = None,
    seed: int = 0,
    count: int | None = None,
    mode: ModeName | None = None,
    encoding: str | None = None,
) -> QuestionSet:
    """Open a set. `feed`, `seed` and `count` shape a generated one; `mode` picks its share of a mixed set."""
    family, part = split_name(name_or_file)
    if family is None:
        return _open_file(Path(name_or_file).expanduser(), mode, encoding)
    _check_part(family, part)
    # Readers are imported only when they are needed, to keep start-up short.
    if generator := CATALOGUE[family].generator:
        from gtfsbench.feed.loading.load import load_feed

        generate = resolve_name(f"{__package__}.generated.{generator}").generate
        return cast(QuestionSet, generate(feed or load_feed(), count or DEFAULT_COUNT, seed, part or "all"))
    if family == "gtfs-spec":
        return read_spec_questions()
    from gtfsbench.sets.official import retrieval, space, stbench, understanding

    if family == "stbench":
        return stbench.read_stbench(part, mode)
    if family == "space2024":
        return space.read_space(part or "dev")
    read = retrieval.read_retrieval if family == "gtfs-retrieval" else understanding.read_understanding
    return read(audited=gold == "audited")


def _check_part(family: str, part: str | None) -> None:
    parts = CATALOGUE[family].parts
    if part and family != "stbench" and part not in (parts or "").split(", "):  # STBench's reader checks its tasks
        has = f"the parts {parts}" if parts else "no parts"
        raise InputError(f"There is no set '{family}/{part}'. {family} has {has}.")


def _open_file(path: Path, mode: ModeName | None, encoding: str | None) -> QuestionSet:
    from gtfsbench.sets.files import read_questions

    if not path.exists():
        raise InputError(f"'{path}' is neither a file nor a set. The sets are: {', '.join(CATALOGUE)}.")
    questions = read_questions(path, encoding)
    suited = [question for question in questions if mode in _modes(question)]
    notices = []
    if 0 < len(suited) < len(questions):
        kind = "without" if mode == "mcq" else "with"
        notices.append(f"Left out {len(questions) - len(suited)} of {len(questions)} questions, those {kind} options.")
        questions = suited
    modes = tuple(dict.fromkeys(name for question in questions for name in _modes(question)))
    return QuestionSet(
        name=path.name,
        questions=questions,
        modes=modes,
        uses_feed=modes != ("mcq",),
        language="zh" if 2 * sum(map(_is_chinese, questions)) > len(questions) else "en",
        notices=tuple(notices),
    )


def _modes(question: Question) -> tuple[ModeName, ...]:
    return ("mcq",) if question.options or question.type in ("point", "series") else ("ps", "zs")


def _is_chinese(question: Question) -> bool:
    """Look for many Han characters and no kana, so that a Japanese stop name does not count as Chinese."""
    text = question.question
    return 3 * len(re.findall("[\u4e00-\u9fff]", text)) > len(text) and not re.search("[\u3040-\u30ff]", text)
