"""General models in GGUF files, run in this process by llama.cpp."""

import re
import threading
import time
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.local.decoding import PromptFormat, Turns, seed_of, too_long
from gtfsbench.models.local.engine import Engine
from gtfsbench.models.local.gguf_files import Metadata, find_gguf, read_metadata, shards
from gtfsbench.models.local.machine import setting
from gtfsbench.models.local.weights import files_digest

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"
_CONTEXT = 32_768  # the cache for a model's full context may not fit in memory
_TEMPLATE_DATE = date(2026, 1, 1)  # with the real date, a prompt and its reply would change from day to day


class LlamaModel(Model):
    """A GGUF file, or a folder or hub repository that is converted to one."""

    completes = marks_reasoning = True
    scores_replies = False  # whether every reply carries its own log-probability

    def __init__(self, name_or_path: str | None = None) -> None:
        self._source = name_or_path or DEFAULT_MODEL
        self.name = f"local:{self._source}"
        self._started: Engine | None = None
        self._starting = threading.Lock()

    @cached_property
    def path(self) -> Path:
        """The GGUF file, downloaded and converted if need be."""
        return find_gguf(self._source)

    @cached_property
    def _metadata(self) -> Metadata:
        return read_metadata(self.path)

    @property
    def _engine(self) -> Engine:
        with self._starting:
            self._started = self._started or Engine(self.path, self.context(), self.concurrency)
            return self._started

    @cached_property
    def format(self) -> PromptFormat:
        """Turns requests into this model's tokens."""
        metadata = self._metadata
        render = self._render if metadata.template else None
        return PromptFormat(render, lambda *args: self._engine.encode(*args), metadata.specials, metadata.start)

    def fingerprint(self) -> str:
        return f"llama.cpp:{files_digest(shards(self.path))}:{self.context()}"

    def title(self) -> str:
        """Return the name with the quantisation, which changes a score."""
        name = Path(self._source).name
        quantisation = re.search(r"(?i)(?<![a-z\d])(?:i?q\d(?:_[a-z\d]+)+|b?f16|f32)(?![a-z\d])", self.path.stem)
        return f"{name} {quantisation[0]}" if quantisation and quantisation[0].lower() not in name.lower() else name

    def context(self) -> int:
        return min(self._metadata.context, setting("GTFSBENCH_CONTEXT") or _CONTEXT)

    def count_tokens(self, text: str) -> int:
        return len(self.format.encode(text))

    async def reply(self, request: Request) -> Reply:
        prompt = self.format.tokens(request)
        if len(prompt) >= self.context():
            return too_long(len(prompt), self.context())
        if not prompt:
            return Reply(finish="api-error", error="There is no text to continue.")
        started, limit = time.perf_counter(), min(request.max_tokens, self.context() - len(prompt))
        logprobs = await self._score_choices(request) if request.logprobs else {}
        result = await self._complete(
            prompt,
            n_predict=limit,
            temperature=request.temperature,
            seed=seed_of(request, prompt) % 2**31,
            stop=[stop for stop in request.stop if stop],
            preserved_tokens=self.format.reasoning_marks,
            n_probs=int(self.scores_replies),
        )
        if self.scores_replies:
            logprobs[result["content"]] = sum(token["logprob"] for token in result["completion_probabilities"])
        return Reply(
            text=self.format.with_opening_mark(request, result["content"]),
            finish="stop" if result["stop_type"] in ("eos", "word") else "length",
            logprobs=logprobs,
            prompt_tokens=len(prompt),
            completion_tokens=result["tokens_predicted"],
            seconds=time.perf_counter() - started,
            sent={"temperature": request.temperature, "max_tokens": limit},
        )

    async def close(self) -> None:
        engine, self._started = self._started, None
        if engine:
            engine.close()

    async def _complete(self, prompt: list[int], **settings: Any) -> dict[str, Any]:
        # llama.cpp's other samplers, such as top-k, are on by default and would change what a temperature means.
        return await self._engine.complete({"prompt": prompt, "samplers": ["temperature"], **settings})

    async def _score_choices(self, request: Request) -> dict[str, float]:
        """Return the log-probability of each choice, which is the sum over its tokens."""
        before, choices = self.format.choices(request)
        return {
            choice: sum([await self._score(before + tokens[:place], token) for place, token in enumerate(tokens)])
            for choice, tokens in choices.items()
            if len(before) + len(tokens) < self.context()
        }

    async def _score(self, prompt: list[int], token: int) -> float:
        # The bias forces the token, and llama.cpp reports the probability that it had without the bias.
        result = await self._complete(prompt, n_predict=1, temperature=0, logit_bias=[[token, 1e4]], n_probs=1)
        return float(result["completion_probabilities"][0]["logprob"])

    def _render(self, turns: Turns) -> str:
        text: str = self._template.render(messages=turns, add_generation_prompt=True)
        # Some GGUF templates leave the first token to the tokeniser.
        bos = self._metadata.bos_text
        return bos + text.removeprefix(bos) if self._metadata.start else text

    @cached_property
    def _template(self) -> Any:
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        def raise_exception(message: str) -> None:
            raise ValueError(message)

        metadata = self._metadata
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        known = {"bos_token": metadata.bos_text, "eos_token": metadata.eos_text}
        known |= {"raise_exception": raise_exception, "strftime_now": _TEMPLATE_DATE.strftime}  # type: ignore[dict-item]
        # The tag `generation` is transformers' own, and only marks what to train on.
        template = re.sub(
            r"(\{%-?\s*)(end)?generation\b", lambda m: m[1] + ("endif" if m[2] else "if true"), metadata.template
        )
        return environment.from_string(template, known)
