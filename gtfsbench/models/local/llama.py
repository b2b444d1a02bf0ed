"""The embedded model: a GGUF file run in this process by llama.cpp."""

import asyncio
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gtfsbench.errors import InputError, import_extra
from gtfsbench.models.exchange import Message, Model, Reply, Request
from gtfsbench.models.local.convert import QUANTISATIONS, check_architecture, converted
from gtfsbench.models.local.decoding import (
    PromptFormat,
    Turns,
    before_stop,
    common_length,
    log_probability,
    sampler,
    too_long,
)
from gtfsbench.models.local.llama_engine import BATCH, Engine, Vocabulary
from gtfsbench.models.local.llama_grammar import Grammar
from gtfsbench.models.local.machine import setting
from gtfsbench.models.local.weights import download, files_digest, hub_files, model_folder, read_json

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"
_QUANTISATION = "Q4_0"
_CONTEXT = 32_768  # the cache for a model's full context may not fit in memory
_TEMPLATE_DATE = date(2026, 1, 1)  # with the real date, a prompt and its reply would change from day to day
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


class LlamaModel(Model):
    """A GGUF file, or a folder or hub repository that is converted to one. It answers one request at a time."""

    completes = True

    def __init__(self, name_or_path: str | None = None) -> None:
        self._source = name_or_path or DEFAULT_MODEL
        self.name = f"local:{self._source}"
        self._engine: Engine | None = None
        self._worker = ThreadPoolExecutor(1, "llama")

    @cached_property
    def path(self) -> Path:
        """The GGUF file, downloaded and converted if need be."""
        import_extra("llama_cpp", "local")
        return _find_gguf(self._source)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.path)

    @cached_property
    def _format(self) -> PromptFormat:
        vocabulary = self._vocabulary
        return PromptFormat(_renderer(vocabulary), vocabulary.encode, vocabulary.specials, vocabulary.start)

    def fingerprint(self) -> str:
        return f"llama.cpp:{files_digest(_shards(self.path))}:{self.context()}"

    def title(self) -> str:
        """With the quantisation, which changes a score."""
        name = Path(self._source).name
        quantisation = re.search(r"(?i)(?<![a-z\d])(?:i?q\d(?:_[a-z\d]+)+|b?f16|f32)(?![a-z\d])", self.path.stem)
        return f"{name} {quantisation[0]}" if quantisation and quantisation[0].lower() not in name.lower() else name

    def context(self) -> int:
        return min(self._vocabulary.context, setting("GTFSBENCH_CONTEXT") or _CONTEXT)

    def count_tokens(self, text: str) -> int:
        return len(self._vocabulary.encode(text))

    async def reply(self, request: Request) -> Reply:
        cancelled = threading.Event()

        def check() -> None:
            if cancelled.is_set():
                raise asyncio.CancelledError

        try:
            return await asyncio.wrap_future(self._worker.submit(self._reply, request, check))
        finally:
            cancelled.set()

    async def close(self) -> None:
        await asyncio.wrap_future(self._worker.submit(self._unload))

    def _unload(self) -> None:
        if self._engine:
            self._engine.close()
            self._engine = None

    def _reply(self, request: Request, check: Callable[[], None]) -> Reply:
        prompt = self._format.tokens(request)
        if len(prompt) >= self.context():
            return too_long(len(prompt), self.context())
        if not prompt:
            return Reply(finish="api-error", error="There is no text to continue.")
        limit = min(request.max_tokens, self.context() - len(prompt))
        grammar = Grammar(self._vocabulary, request.grammar) if request.grammar else None
        if grammar and not (request.logprobs or request.stop) and (only := grammar.only_reply(limit)) is not None:
            return Reply(text=only, logprobs={only: 0.0})  # with no choice to make, the weights need not be loaded
        engine = self._engine = self._engine or Engine(self.path, self.context(), self.fingerprint())
        started = time.perf_counter()
        shared = self._shared(request, prompt)
        logprobs = self._score(engine, request, shared, check) if request.logprobs else {}
        logits = _read(engine, prompt, shared, check)
        pick = sampler(request, prompt)
        if grammar:
            tokens = _generate_within(grammar, engine, logits, pick, limit)
        else:
            tokens = _generate(engine, prompt, logits, pick, limit)
        data, text, count, stopped = b"", "", 0, False
        for token in tokens:
            check()
            count += 1
            if stopped := self._vocabulary.ends_reply(token):
                break
            data += self._vocabulary.piece(token)
            text = data.decode(errors="replace")
            if (cut := before_stop(text, request.stop)) is not None:
                text, stopped = cut, True
                break
        return Reply(
            text=text,
            finish="stop" if stopped else "length",
            logprobs=({text: grammar.log_probability} if grammar else {}) | logprobs,
            prompt_tokens=len(prompt),
            completion_tokens=count,
            seconds=time.perf_counter() - started,
            sent={"temperature": request.temperature, "max_tokens": limit},
        )

    def _shared(self, request: Request, prompt: list[int]) -> int:
        """How many leading tokens every question with these shared messages has."""
        if not request.shared:
            return 0
        messages = (*request.messages[: request.shared], Message(role="user", content="\ue000"))
        return common_length(prompt, self._format.tokens(request.model_copy(update={"messages": messages})))

    def _score(self, engine: Engine, request: Request, shared: int, check: Callable[[], None]) -> dict[str, float]:
        """The log-probability of each choice: the sum over its tokens."""
        before, choices = self._format.choices(request)
        scores = {}
        for choice, tokens in choices.items():
            if len(before) + len(tokens) <= self.context():
                rows = [_read(engine, before, shared, check)]
                for batch in _batches(tokens[:-1]):
                    check()
                    rows.extend(engine.extend(batch, outputs=len(batch)))
                scores[choice] = sum(map(log_probability, rows, tokens))
        return scores


def _batches(tokens: list[int]) -> list[list[int]]:
    return [tokens[start : start + BATCH] for start in range(0, len(tokens), BATCH)]


def _read(engine: Engine, prompt: list[int], shared: int, check: Callable[[], None]) -> np.ndarray:
    """The logits after a prompt, which is cut at the end of its `shared` tokens, and otherwise at fixed steps."""
    prefix = _batches(prompt[:shared])
    return engine.read(prefix + _batches(prompt[shared:]), check, len(prefix))


def _generate_within(
    grammar: Grammar, engine: Engine, logits: np.ndarray, pick: Callable[[np.ndarray], int], limit: int
) -> Iterator[int]:
    """Up to `limit` tokens that the grammar allows. Each step computes one choice and the text that it forces."""
    while limit > 0:
        token = grammar.choose(logits, pick)
        yield token
        forced = grammar.forced(min(limit, BATCH) - 1)
        yield from forced
        if (limit := limit - 1 - len(forced)) > 0:
            logits = engine.extend([token, *forced], outputs=1)[0]


def _generate(
    engine: Engine, prompt: list[int], logits: np.ndarray, pick: Callable[[np.ndarray], int], limit: int
) -> Iterator[int]:
    """Up to `limit` tokens. Each step also computes a guess at the next few, and keeps those that `pick` confirms."""
    tokens, end = list(prompt), len(prompt) + limit
    rows: Sequence[np.ndarray] = [logits]
    guess: list[int] = []
    while len(tokens) < end:
        for row, guessed in zip(rows, [*guess, None], strict=True):
            tokens.append(pick(row))
            yield tokens[-1]
            if len(tokens) == end:
                return
            if tokens[-1] != guessed:
                break
        guess = _guess(tokens)[: end - len(tokens) - 1] if engine.rewinds else []
        engine.rewind(len(tokens) - 1)
        rows = list(engine.extend([tokens[-1], *guess], outputs=1 + len(guess)))


def _guess(tokens: list[int]) -> list[int]:
    """What followed the longest, then latest, earlier occurrence of the last tokens: programs copy from the prompt."""
    array = np.array(tokens)
    ends = np.arange(len(tokens) - 1)
    matched = 0
    while matched < 6:
        longer = ends[ends >= matched]
        longer = longer[array[longer - matched] == array[-1 - matched]]
        if not len(longer):
            break
        ends, matched = longer, matched + 1
    # The CPU kernels take four rows at a time, for under twice the cost of one. A longer guess loses more than it wins.
    return tokens[ends[-1] + 1 : ends[-1] + 4] if matched >= 2 else []


def _renderer(vocabulary: Vocabulary) -> Callable[[Turns], str] | None:
    """The function that applies the model's chat template, if it has one."""
    if not vocabulary.template:
        return None
    formats = import_extra("llama_cpp.llama_chat_format", "local")

    # Compiled on first use, so that a faulty template does not stand in the way of completions.
    @cache
    def formatter() -> Any:
        compiled = formats.Jinja2ChatFormatter(vocabulary.template, vocabulary.eos_text, vocabulary.bos_text)
        compiled.strftime_now = _TEMPLATE_DATE.strftime
        return compiled

    def render(turns: Turns) -> str:
        text: str = formatter()(messages=turns).prompt
        # Some GGUF templates leave the first token to the tokeniser.
        return vocabulary.bos_text + text.removeprefix(vocabulary.bos_text) if vocabulary.start else text

    return render


def _find_gguf(source: str) -> Path:
    """`source` is a GGUF file, or a folder or hub repository with an optional `:QUANTISATION`."""
    name, colon, wanted = source.rpartition(":")
    if not colon or Path(source).expanduser().exists() or re.search(r"[/\\]", wanted):
        name, wanted = source, ""
    path = Path(name).expanduser()
    if path.is_file():
        return path.resolve() if not _SHARD.search(path.name) else path.absolute()
    files = sorted(file.name for file in path.iterdir()) if path.is_dir() else hub_files(name, "local")
    if chosen := _choose(name, files, wanted):
        parts = [shard.as_posix() for shard in _shards(Path(chosen))]
        return (path if path.is_dir() else download(name, parts, "local")) / chosen
    if "adapter_config.json" in files:
        raise InputError(f"{name} is a fine-tuned adapter. Run it with hf:{name}")
    if wanted.upper() not in ("", *QUANTISATIONS):
        raise InputError(f"'{wanted}' is no quantisation. Choose from {', '.join(QUANTISATIONS)}.")
    if not path.is_dir() and "config.json" in files:
        # Refuse before gigabytes are downloaded.
        check_architecture(read_json(download(name, ["config.json"], "local") / "config.json"))
    return converted(model_folder(name, "local"), wanted.upper() or _QUANTISATION)


def _choose(name: str, files: list[str], wanted: str) -> str | None:
    """The GGUF file that was asked for, or else the only one, or else the usual quantisation."""
    builds = [
        file
        for file in files
        if file.endswith(".gguf") and "mmproj" not in file and not re.search(r"-(?!00001)\d{5}-of-\d{5}\.gguf$", file)
    ]
    if not builds:
        return None
    for tag in [wanted] if wanted else ["Q4_K_M", "Q4_0", "Q8_0", ".gguf"]:
        ending = re.compile(rf"(^|[^a-z0-9]){re.escape(tag.removesuffix('.gguf'))}(-00001-of-\d{{5}})?\.gguf$", re.I)
        matches = builds if tag == ".gguf" else [file for file in builds if ending.search(file)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"Choose one of the GGUF files of {name}, as local:{name}:FILE. It has {', '.join(builds)}.")


def _shards(first: Path) -> list[Path]:
    if not (match := _SHARD.search(first.name)):
        return [first]
    stem = first.name[: match.start()]
    return [first.with_name(f"{stem}-{part:05}-of-{match[1]}.gguf") for part in range(1, int(match[1]) + 1)]
