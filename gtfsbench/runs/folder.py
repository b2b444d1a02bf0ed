"""The run folder: reading it, and adding results to it so that none is ever lost."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from gtfsbench.errors import GtfsbenchError, HarnessError, InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.locations import cache_root, data_dir
from gtfsbench.models.cost_limit import Charge
from gtfsbench.models.exchange import Message
from gtfsbench.record import Record, digest
from gtfsbench.runs.records import FORMAT, Result, RunInfo, Settings
from gtfsbench.sets.question import Question

# What a run was made from, so that a copy of its folder is enough to check it.
QUESTIONS_FILE, RECIPE_FILE, FEED_FILE = "questions.jsonl", "recipe.toml", "feed.zip"
DRAWN_FROM_FILE = "smallest-trim.zip"  # of the run's sweep, from which its questions were drawn
R = TypeVar("R", bound=Record)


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
            return _read_records(file, Question)
        return list({result.question.id: result.question for result in self.results(attempts=False)}.values())

    def settings_of_questions(self) -> Settings:
        """Return the settings that turn `questions` into tasks. Those of an early run are already one shard's."""
        has_all = (self.path / QUESTIONS_FILE).exists()
        return self.info.settings if has_all else self.info.settings.model_copy(update={"shard": None})

    def results(self, *, attempts: bool = True) -> Iterator[Result]:
        """Yield the last result of each question, one at a time. Without `attempts` the conversations are left out."""
        file = self.path / "results.jsonl"
        latest = {_field(line, "id", file, number): number for number, line in read_lines(file)}
        wanted = set(latest.values())
        for number, line in read_lines(file):
            if number in wanted:
                try:
                    line["attempts"] = [self._whole(attempt) for attempt in line["attempts"]] if attempts else ()
                    yield Result.model_validate(line)
                except (KeyError, TypeError, ValidationError) as error:
                    raise _damaged(file, number, error) from None

    def _whole(self, attempt: dict[str, Any]) -> dict[str, Any]:
        """The stored attempt with its shared leading messages put back."""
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


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder, and keep other writers out of it. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    if path.exists() and not (path / "run.json").exists() and (not path.is_dir() or _has_other_files(path)):
        raise InputError(f"{path} exists and is not a run. Give --out a new or empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise GtfsbenchError(
            f"Another process is writing the run in {path}. Wait for it, or use another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing(path: Path) -> Iterator[RunWriter]:
    """Open a run's files for appending. Use it only inside `locked`."""
    with appending(path / "results.jsonl") as results, appending(path / "prefixes.jsonl") as prefixes:
        yield RunWriter(path, results, prefixes)


def read_charges(path: Path) -> list[Charge]:
    """Return what each request of a run has cost."""
    return _read_records(path / "charges.jsonl", Charge)


def _read_records(file: Path, record: type[R]) -> list[R]:
    records = []
    for number, line in read_lines(file):
        try:
            records.append(record.model_validate(line))
        except ValidationError as error:
            raise _damaged(file, number, error) from None
    return records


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


def read_lines(file: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the objects of an append-only file with their line numbers. An incomplete last line is skipped."""
    if not file.exists():
        return
    with file.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            try:
                if line.strip():
                    yield number, _parse(line)
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise _damaged(file, number, error) from None


@contextmanager
def appending(file: Path) -> Iterator[BinaryIO]:
    """Open an append-only file so that the next line starts clean, whatever a crash left at its end."""
    with file.open("ab+", buffering=0) as stream:
        end = start = stream.seek(0, os.SEEK_END)
        tail = b""
        while start and b"\n" not in tail:
            start = stream.seek(max(0, start - 65536 - len(tail)))
            tail = stream.read()
        if tail := tail.rpartition(b"\n")[2]:
            try:
                _parse(tail)
            except ValueError:
                stream.truncate(end - len(tail))
            else:
                stream.write(b"\n")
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


def _has_other_files(path: Path) -> bool:
    return any(not entry.name.startswith(".") for entry in path.iterdir())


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
    file = path / "prefixes.jsonl"
    prefixes = {}
    for number, line in read_lines(file):
        try:
            prefixes[line["prefix"]] = [Message.model_validate(message) for message in line["messages"]]
        except (KeyError, TypeError, ValidationError) as error:
            raise _damaged(file, number, error) from None
    return prefixes


def _field(line: dict[str, Any], name: str, file: Path, number: int) -> str:
    if not isinstance(value := line.get(name), str):
        raise _damaged(file, number, KeyError(name))
    return value


def _damaged(file: Path, number: int, error: Exception) -> InputError:
    return InputError(f"{file}, line {number} is damaged ({_cause(error)}). Repair or delete that line.")


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)
