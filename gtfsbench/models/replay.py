"""Replay replies that were made elsewhere, by question id."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats.json_lines import json_records
from gtfsbench.formats.text import check_file, read_text
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.record import digest

_EXAMPLE = '{"id": "q1", "reply": "..."}'
_LARGEST_FILE = 500 * 2**20


class Replay(Model):
    """Holds a reply for each turn of each question. `published` replies were written for their authors' prompts."""

    concurrency = 4  # replies are instant, but the programs in them take time
    completes = prefers_chat = True

    def __init__(self, name: str, replies: Mapping[str, Sequence[Reply]], *, published: bool = False) -> None:
        self.name, self.replies, self.published = name, replies, published

    def fingerprint(self) -> str:
        return f"replay:{digest({id: [reply.text for reply in turns] for id, turns in self.replies.items()})}"

    def for_result(self, result_id: str) -> Model:
        """Return the model that gives this id's replies."""
        return StoredReplies(self.name, result_id, self.replies.get(result_id, ()))

    async def reply(self, request: Request) -> Reply:
        raise InputError(f"{self.name} holds replies by question id, so it is only for `gtfsbench run`.")


class StoredReplies(Model):
    """The replies of one id, in turn. The last is repeated if more are asked for."""

    def __init__(self, name: str, result_id: str, replies: Sequence[Reply]) -> None:
        self.name, self.result_id, self.replies = name, result_id, replies
        self.can_retry, self._turns = len(replies) > 1, iter(replies)

    def fingerprint(self) -> str:
        return digest([reply.text for reply in self.replies])

    async def reply(self, request: Request) -> Reply:
        if not self.replies:
            return Reply(finish="api-error", error=f"The replay has no reply for {self.result_id}.")
        return next(self._turns, self.replies[-1])


def repeat_id(question_id: str, repeat: int) -> str:
    """Return the id of a question's result: `q1` for the first repeat, then `q1#2` and so on."""
    return question_id if repeat == 1 else f"{question_id}#{repeat}"


def replayed_folder(model: str) -> Path | None:
    """Return the run's folder if the model is `replay:RUN`."""
    kind, _, source = model.partition(":")
    return folder if kind == "replay" and source and (folder := Path(source).expanduser()).is_dir() else None


def read_replay(path: Path, encoding: str | None = None) -> Replay:
    """Read JSON Lines of `id` and `reply`. Further lines with the same id are its further repeats."""
    check_file(path, _LARGEST_FILE)
    replies: dict[str, list[Reply]] = {}
    seen: Counter[str] = Counter()
    for line, fields in json_records(path, read_text(path, encoding=encoding), _EXAMPLE):
        if type(fields.get("id")) not in (str, int) or "reply" not in fields:
            lacking = "id" if "reply" in fields else "reply"
            raise InputError(f"{path}, line {line}: it has no `{lacking}`. Each line must be like {_EXAMPLE}.")
        question_id, reply = str(fields["id"]).strip(), fields["reply"]
        turns = [] if reply is None else reply if isinstance(reply, list) else [reply]  # null is a request that failed
        if any(isinstance(turn, bool) or not isinstance(turn, str | int | float) for turn in turns):
            raise InputError(f"{path}, line {line}: `reply` is not text. Each line must be like {_EXAMPLE}.")
        seen[question_id] += 1
        if (result_id := repeat_id(question_id, seen[question_id])) in replies:
            raise InputError(f"{path}, line {line} is a second reply for {result_id}. Keep one.")
        replies[result_id] = [Reply(text=str(turn).encode(errors="replace").decode()) for turn in turns]
    if not replies:
        raise InputError(f"{path} holds no replies. Each line must be like {_EXAMPLE}.")
    return Replay(f"replay:{path.name}", replies)
