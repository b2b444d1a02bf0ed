"""Any transformers model or adapter, run in this process. Requests that wait together are answered in one batch."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from gtfsbench.errors import import_extra
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.local.decoding import log_probability, sampler, too_long
from gtfsbench.models.local.pretrained import Pretrained, best_device, enough_memory, import_transformers
from gtfsbench.models.local.weights import read_json
from gtfsbench.models.reasoning import before_stop
from gtfsbench.record import digest
from gtfsbench.terminal import notice, progress

_BATCH_TOKENS = 8192  # bounds a batch's memory: rows times the longest prompt and reply


@dataclass(eq=False)
class _Job:
    request: Request
    cancelled: threading.Event = field(default_factory=threading.Event)
    prompt: list[int] = field(default_factory=list)
    limit: int = 0
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    stopped: bool = False
    reply: Reply | None = None

    def done(self) -> bool:
        return self.stopped or len(self.tokens) >= self.limit or self.cancelled.is_set()


class TransformersModel(Model):
    completes = marks_reasoning = True
    concurrency = 16

    def __init__(self, name_or_path: str) -> None:
        self._source = name_or_path
        self.name = f"hf:{name_or_path}"
        self._model: Any = None
        self._waiting: list[_Job] = []
        self._worker = ThreadPoolExecutor(1, "transformers")
        self._tokenising = threading.Lock()  # a tokeniser keeps the options of each call in itself

    @cached_property
    def _files(self) -> Pretrained:
        return Pretrained(self._source)

    def fingerprint(self) -> str:
        return f"transformers:{self._files.fingerprint()}"

    def context(self) -> int:
        return self._files.context

    def count_tokens(self, text: str) -> int:
        with self._tokenising:
            return len(self._files.encode(text))

    async def reply(self, request: Request) -> Reply:
        job = _Job(request)
        self._waiting.append(job)
        try:
            await asyncio.sleep(0.01)  # lets the requests that are about to be made join the batch
            return await asyncio.wrap_future(self._worker.submit(self._reply, job))
        finally:
            job.cancelled.set()
            self._waiting.remove(job)

    async def close(self) -> None:
        await asyncio.wrap_future(self._worker.submit(setattr, self, "_model", None))

    def _reply(self, job: _Job) -> Reply:
        if job.reply is None:
            with self._tokenising:
                batch = self._batch(job)
            if batch:
                self._answer(batch)
        assert job.reply is not None
        return job.reply

    def _batch(self, first: _Job) -> list[_Job]:
        """Return `first`, and the waiting jobs that fit in one batch with it."""
        batch: list[_Job] = []
        for job in dict.fromkeys([first, *self._waiting]):
            if job.reply is None and not job.prompt:
                self._prepare(job)
            if job.reply is None:
                width = max(len(each.prompt) for each in [*batch, job]) + max(each.limit for each in [*batch, job])
                if not batch or (width <= self.context() and width * (len(batch) + 1) <= _BATCH_TOKENS):
                    batch.append(job)
        return batch

    def _prepare(self, job: _Job) -> None:
        if digest(job.request.messages[-1].content) in self._trained_on:
            notice(f"Warning: {self.name} was trained on some of these questions, so its score overstates it.")
            self._trained_on.clear()
        job.prompt = self._files.format.tokens(job.request)
        job.limit = job.request.max_tokens
        if self._files.config.is_encoder_decoder:
            job.prompt.append(self._files.tokeniser.eos_token_id)
        else:
            job.limit = min(job.limit, self.context() - len(job.prompt))
        if len(job.prompt) >= self.context():
            job.reply = too_long(len(job.prompt), self.context())
        elif not job.prompt:
            job.reply = Reply(finish="api-error", error="There is no text to continue.")

    @cached_property
    def _trained_on(self) -> set[str]:
        path = self._files.adapter and self._files.adapter / "training.json"
        return set(read_json(path).get("prompts", ())) if path and path.exists() else set()

    def _load(self) -> None:
        with progress(f"Loading {self._source}"):
            model = self._files.load()
        own, end = model.generation_config, self._files.tokeniser.eos_token_id
        ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self._ends = {token for token in (*ends, end) if token is not None}
        # A model's own penalties and sampling settings would override the request in silence.
        model.generation_config = import_transformers().GenerationConfig(
            decoder_start_token_id=own.decoder_start_token_id, pad_token_id=min(self._ends, default=0)
        )
        self._model = model

    def _answer(self, batch: list[_Job]) -> None:
        if self._model is None:
            self._load()
        started = time.perf_counter()
        with enough_memory("Lower --concurrency."), import_extra("torch", "torch").inference_mode():
            self._generate(batch)
            scores = [self._score(job) if job.request.logprobs and not job.cancelled.is_set() else {} for job in batch]
        seconds = (time.perf_counter() - started) / len(batch)
        for job, logprobs in zip(batch, scores, strict=True):
            job.reply = Reply(
                text=self._files.format.with_opening_mark(job.request, job.text),
                finish="stop" if job.stopped else "length",
                logprobs=logprobs,
                prompt_tokens=len(job.prompt),
                completion_tokens=len(job.tokens),
                seconds=seconds,
                sent={"temperature": job.request.temperature, "max_tokens": job.limit, "device": best_device()},
            )

    def _tensor(self, rows: Sequence[object]) -> Any:
        return import_extra("torch", "torch").tensor(rows, device=self._model.device)

    def _generate(self, batch: list[_Job]) -> None:
        width = max(len(job.prompt) for job in batch)
        pickers = [sampler(job.request, job.prompt) for job in batch]

        def choose(_tokens: Any, logits: Any) -> Any:
            """Sample each row's token with its own temperature and seed, and force `generate` to take it."""
            forced = logits.new_full(logits.shape, -np.inf)
            for row, (job, pick) in enumerate(zip(batch, pickers, strict=True)):
                forced[row, 0 if job.done() else self._advance(job, pick, logits[row])] = 0
            return forced

        def padded(row: list[int], filler: int) -> list[int]:
            fill = [filler] * (width - len(row))
            return row + fill if self._files.config.is_encoder_decoder else fill + row

        self._model.generate(
            input_ids=self._tensor([padded(job.prompt, 0) for job in batch]),
            attention_mask=self._tensor([padded([1] * len(job.prompt), 0) for job in batch]),
            max_new_tokens=max(1, *(job.limit for job in batch)),
            logits_processor=[choose],
            stopping_criteria=[lambda *_, **__: self._tensor([all(job.done() for job in batch)] * len(batch))],
        )

    def _advance(self, job: _Job, pick: Callable[[np.ndarray], int], logits: Any) -> int:
        token = pick(logits.float().cpu().numpy())
        job.tokens.append(token)
        job.stopped = token in self._ends
        if not job.stopped:
            with self._tokenising:
                # Some tokenisers drop the space that begins a text, so the reply is decoded after the prompt's end.
                lead = [] if self._files.config.is_encoder_decoder else job.prompt[-4:]
                before, whole = (self._decode(tokens) for tokens in (lead, lead + job.tokens))
                job.text = whole.removeprefix(before) if whole.startswith(before) else self._decode(job.tokens)
            if (cut := before_stop(job.text, job.request.stop)) is not None:
                job.text, job.stopped = cut, True
        return token

    def _decode(self, tokens: list[int]) -> str:
        """Decode tokens without the special ones, except for those that mark reasoning."""
        tokeniser = self._files.tokeniser
        marks = set(tokeniser.convert_tokens_to_ids(self._files.format.reasoning_marks))
        return "".join(
            tokeniser.decode(list(run), skip_special_tokens=not is_mark, clean_up_tokenization_spaces=False)
            for is_mark, run in groupby(tokens, marks.__contains__)
        )

    def _score(self, job: _Job) -> dict[str, float]:
        """Return the log-probability of each choice, which is the sum over its tokens."""
        with self._tokenising:
            before, choices = self._files.format.choices(job.request)
            if self._files.config.is_encoder_decoder:
                before, choices = job.prompt, {choice: self._files.encode(choice) for choice in choices}
        scores, logits = {}, {}
        for choice, tokens in choices.items():
            if tokens and len(before) + len(tokens) <= self.context():
                # Choices that differ in their last token only, as labels do, share one pass.
                if (lead := tuple(tokens[:-1])) not in logits:
                    logits[lead] = self._logits(before, tokens)
                scores[choice] = sum(map(log_probability, logits[lead], tokens))
        return scores

    def _logits(self, before: list[int], tokens: list[int]) -> Any:
        if self._files.config.is_encoder_decoder:
            output = self._model(input_ids=self._tensor([before]), labels=self._tensor([tokens]))
        else:
            output = self._model(input_ids=self._tensor([before + tokens[:-1]]), logits_to_keep=len(tokens))
        return output.logits[0, -len(tokens) :].float().cpu().numpy()
