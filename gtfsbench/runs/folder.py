"""Read a run's folder, and append results to it so that a crash loses none."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from gtfsbench.errors import GtfsbenchError, HarnessError, InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.locations import cache_root, data_dir
from gtfsbench.models.cost_limit import Charge
from gtfsbench.models.exchange import Message
from gtfsbench.record import digest
from gtfsbench.runs.records import FORMAT, Result, RunInfo, Settings
from gtfsbench.sets.question import Question

# What a run was made from, so that a copy of its folder is enough to check it.
QUESTIONS_FILE, RECIPE_FILE, FEED_FILE = "questions.jsonl", "recipe.toml", "feed.zip"
DRAWN_FROM_FILE = "smallest-trim.zip"  # of the run's sweep, from which its questions were drawn
T = TypeVar("T")


class Run:
    """A run on disk, finished or not. It can be read while another process adds to it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.info = _read_info(self.path)
        self.parts: Sequence[Run] = [self]  # its folders, which are several only if shards were joined
        self._prefixes: dict[str, list[Message]] = {}

    def questions(self) -> list[Question]:
        """Return the questions, those of other shards included. An early run has only those in its results."""
        if (file := self.path / QUESTIONS_FILE).exists():
            return list(read_lines(file, Question.model_validate))
        return list({result.question.id: result.question for result in self.results(attempts=False)}.values())

    def settings_of_questions(self) -> Settings:
        """Return the settings that turn `questions` into tasks. Those of an early run are already one shard's."""
        has_all = (self.path / QUESTIONS_FILE).exists()
        return self.info.settings if has_all else self.info.settings.model_copy(update={"shard": None})

    def results(self, *, attempts: bool = True) -> Iterator[Result]:
        """Yield the last result of each question, one at a time. Without `attempts` the conversations are left out."""
        file = self.path / "results.jsonl"
        lines_left = Counter(read_lines(file, lambda line: str(line["id"])))

        def parse(line: dict[str, Any]) -> Result | None:
            lines_left[id := str(line["id"])] -= 1
            if lines_left[id]:
                return None
            line["attempts"] = list(map(self._with_prefix, line["attempts"])) if attempts else ()
            return Result.model_validate(line)

        return filter(None, read_lines(file, parse))

    def _with_prefix(self, attempt: dict[str, Any]) -> dict[str, Any]:
        """Put the shared opening messages back into a stored attempt."""
        if key := attempt["request"].pop("prefix", None):
            if key not in self._prefixes:
                self._prefixes = _read_prefixes(self.path)
            if key not in self._prefixes:
                raise InputError(
                    f"{self.path / 'prefixes.jsonl'} is missing or incomplete, and holds the start of the run's "
                    "prompts. Copy it from the original folder, or repeat the run with a new --out, which takes its "
                    "replies from the cache."
                )
            attempt["request"]["messages"][:0] = self._prefixes[key]
        return attempt


class RunWriter:
    """Appends results one at a time. A crash can leave only an incomplete last line, which readers skip."""

    def __init__(self, path: Path, results: BinaryIO, prefixes: BinaryIO) -> None:
        self._results, self._prefixes = results, prefixes
        self._keys = {tuple(messages): key for key, messages in _read_prefixes(path).items()}

    def add(self, result: Result) -> None:
        """Append a result, and any shared leading messages that are new."""
        line = result.model_dump(mode="json", exclude_defaults=True)
        line["attempts"] = line.get("attempts", [])
        for attempt, stored in zip(result.attempts, line["attempts"], strict=True):
            if prefix := attempt.request.messages[: attempt.request.shared]:
                if prefix not in self._keys:
                    messages = stored["request"]["messages"][: len(prefix)]
                    self._keys[prefix] = digest(messages)
                    append_line(self._prefixes, {"prefix": self._keys[prefix], "messages": messages})
                stored["request"]["prefix"] = self._keys[prefix]
                del stored["request"]["messages"][: len(prefix)]
        append_line(self._results, line)


def locked(path: Path) -> AbstractContextManager[object]:
    """Make the folder, and lock it against other writers. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    if path.is_file() or (any(path.glob("[!.]*")) and not (path / "run.json").exists()):
        raise InputError(f"{path} exists and is not a run. Give --out a new or empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(path / ".lock").acquire(timeout=0)
    except Timeout:
        raise GtfsbenchError(f"Another process is writing the run in {path}. Wait, or use another --out.") from None


@contextmanager
def writing(path: Path) -> Iterator[RunWriter]:
    """Open a run's files for appending. Use it only inside `locked`."""
    with appending(path / "results.jsonl") as results, appending(path / "prefixes.jsonl") as prefixes:
        yield RunWriter(path, results, prefixes)


def read_charges(path: Path) -> list[Charge]:
    """Return what each request of a run has cost."""
    return list(read_lines(path / "charges.jsonl", Charge.model_validate))


@contextmanager
def charging(path: Path, first: Charge) -> Iterator[tuple[list[Charge], Callable[[Charge], None]]]:
    """Yield the charges so far, and a function that logs one more. `first` starts a log that is empty.

    Results do not show all that was spent, since a question may be paid for and never finished.
    """
    earlier = read_charges(path)
    with appending(path / "charges.jsonl") as stream:

        def log(charge: Charge) -> None:
            append_line(stream, charge.model_dump(exclude_none=True))

        if first.cost and not earlier:
            log(first)
            earlier.append(first)
        yield earlier, log


def write_info(path: Path, info: RunInfo) -> None:
    """Write `run.json` atomically. This machine's folders are replaced in its notices, since runs are shared."""
    for folder, name in ((data_dir(), "$GTFSBENCH_DATA"), (cache_root(), "$GTFSBENCH_CACHE")):
        notices = tuple(text.replace(f"{folder}{os.sep}", f"{name}/") for text in info.notices)
        info = info.model_copy(update={"notices": notices})
    _write(path / "run.json", json.dumps(info.model_dump(mode="json"), indent=2).encode() + b"\n")


def write_inputs(path: Path, questions: Sequence[Question], files: Mapping[str, bytes]) -> None:
    """Write the questions and the other files that a run is made from, unless the folder has them already."""
    lines = b"".join(_as_line(question.model_dump(mode="json", exclude_defaults=True)) for question in questions)
    for name, content in {QUESTIONS_FILE: lines, **files}.items():
        if not (path / name).exists():
            _write(path / name, content)


def _write(file: Path, content: bytes) -> None:
    try:
        write_atomically(file, content)
    except OSError as error:
        raise _cannot_write(file, error) from None


def read_lines(file: Path, parse: Callable[[dict[str, Any]], T]) -> Iterator[T]:
    """Yield each line of an append-only file, as `parse` reads it. An incomplete last line is skipped."""
    if not file.exists():
        return
    with file.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            try:
                if line.strip() and (line.endswith(b"\n") or _is_complete(line)):
                    yield parse(_parse(line))
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{file}, line {number} is damaged ({_cause(error)}). Repair or delete it.") from None


@contextmanager
def appending(file: Path) -> Iterator[BinaryIO]:
    """Open a file for appending, and remove any incomplete line that a crash left at its end."""
    with file.open("ab+", buffering=0) as stream:
        end = start = stream.seek(0, os.SEEK_END)
        tail = b""
        while start and b"\n" not in tail:
            start = stream.seek(max(0, start - 65536 - len(tail)))
            tail = stream.read()
        if _is_complete(tail := tail.rpartition(b"\n")[2]):
            stream.write(b"\n")
        elif tail:
            stream.truncate(end - len(tail))
        yield stream
        os.fsync(stream.fileno())


def append_line(stream: BinaryIO, value: dict[str, Any]) -> None:
    """Append one JSON line to an unbuffered file."""
    data = _as_line(value)
    try:
        while data:
            data = data[stream.write(data) :]
    except OSError as error:
        raise _cannot_write(stream.name, error) from None


def _as_line(value: dict[str, Any]) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def _cannot_write(file: object, error: OSError) -> HarnessError:
    return HarnessError(
        f"Cannot write to {file}: {error.strerror}. Earlier results are saved: make room, then repeat the command."
    )


def _parse(line: bytes) -> dict[str, Any]:
    value = from_json(line.removeprefix(b"\xef\xbb\xbf"))
    if not isinstance(value, dict):
        raise ValueError("expected a JSON object")
    return value


def _is_complete(line: bytes) -> bool:
    with suppress(ValueError):
        return _parse(line) is not None
    return False


def _read_info(path: Path) -> RunInfo:
    file = path / "run.json"
    if not file.is_file():
        raise InputError(f"{path} is not a run: it has no run.json. Give the folder that `gtfsbench run` printed.")
    try:
        stored = _parse(file.read_bytes())
        if stored.get("format", FORMAT) > FORMAT:
            raise InputError(f"{path} is in run format {stored['format']}, from a later gtfsbench. Upgrade to open it.")
        return RunInfo.model_validate(stored)
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({_cause(error)}). Restore it from a copy.") from None


def _read_prefixes(path: Path) -> dict[str, list[Message]]:
    def parse(line: dict[str, Any]) -> tuple[str, list[Message]]:
        return str(line["prefix"]), [Message.model_validate(message) for message in line["messages"]]

    return dict(read_lines(path / "prefixes.jsonl", parse))


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)
