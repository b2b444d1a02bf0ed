"""Training a LoRA adapter, by default with the settings of STBench."""

import importlib.util
import json
import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gtfsbench.errors import GtfsbenchError, InputError, import_extra
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.models.exchange import Request
from gtfsbench.models.local.decoding import common_length
from gtfsbench.models.local.pretrained import Pretrained, best_device, enough_memory
from gtfsbench.models.local.weights import first_line, read_json
from gtfsbench.record import Record, digest
from gtfsbench.terminal import notice, progress

_SAVE_SECONDS = 30
_HELD_OUT = 32  # the most examples that are kept out of training, to measure the loss on


class Example(Record):
    request: Request
    reply: str
    group: str  # examples of one group, such as the variants of a question, are held out together or not at all


class Training(Record):
    steps: int = 1000
    batch_size: int = 4
    accumulate: int = 4
    learning_rate: float = 2e-4
    rank: int = 8
    max_length: int = 2048
    answer_only: bool = False
    seed: int = 0


class Loss(Record):
    """The mean cross-entropy of a token in the held-out examples."""

    text: float
    answer: float


class Trained(Record):
    adapter: str
    steps: int
    resumed_from: int
    examples: int
    held_out: int
    too_long: int
    device: str
    four_bit: bool
    loss_before: Loss
    loss_after: Loss


@dataclass(frozen=True)
class _Text:
    tokens: list[int]
    answer: int  # where the reply begins


def finetune(model: str, examples: Sequence[Example], out: Path, training: Training) -> Trained:
    """Train an adapter for `model` in `out`, or go on from the checkpoint there."""
    if out.exists() and not (out / "training.json").exists() and {path.name for path in out.iterdir()} - {".lock"}:
        raise InputError(f"{out} holds other files. Give --out a new or empty folder.")
    files = Pretrained(model)
    if files.adapter or files.config.is_encoder_decoder:
        raise InputError(f"{model} is an adapter or an encoder-decoder. Give --model a causal language model.")
    train, held_out, too_long = _split(files, examples, training)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", blocking=False), enough_memory("Lower --batch-size or --max-length."):
            _claim(out, files, examples, training)
            trainer = _Trainer(files, training, out / "checkpoint.safetensors")
            before = trainer.measure(held_out)
            resumed_from = trainer.resume()
            trainer.train(train, resumed_from)
            after = trainer.measure(held_out)
            trainer.save_adapter(out, str(files.folder) if Path(model).expanduser().is_dir() else model)
    except Timeout:
        raise InputError(f"Another fine-tune is writing to {out}. Wait for it, or choose another --out.") from None
    return Trained(
        adapter=str(out),
        steps=training.steps,
        resumed_from=resumed_from,
        examples=len(train),
        held_out=len(held_out),
        too_long=too_long,
        device=best_device(),
        four_bit=trainer.four_bit,
        loss_before=before,
        loss_after=after,
    )


def _split(files: Pretrained, examples: Sequence[Example], training: Training) -> tuple[list[_Text], list[_Text], int]:
    """The texts to train on, those to measure on, and how many were too long for either."""
    longest = min(training.max_length, files.context)
    end = [files.tokeniser.eos_token_id] if files.tokeniser.eos_token_id is not None else []
    groups: dict[str, list[_Text]] = {}
    with progress("Tokenising", len(examples)) as advance:
        for example in examples:
            tokens = files.format.tokens(example.request, example.reply) + end
            if len(tokens) <= longest:
                answer = max(1, common_length(files.format.tokens(example.request), tokens))
                groups.setdefault(example.group, []).append(_Text(tokens, answer))
            advance()
    too_long = len(examples) - sum(map(len, groups.values()))
    if len(groups) < 2:
        raise InputError(
            f"Training needs at least 2 questions of up to {longest} tokens, and has {len(groups)}. "
            + ("Raise --max-length." if too_long else "Give a larger set.")
        )
    if too_long:
        # Cutting a text would cut off its answer.
        notice(f"Left out {too_long} of {len(examples)} examples, which are over {longest} tokens.")
    shuffled = random.Random(training.seed).sample(list(groups.values()), len(groups))
    count = max(1, min(_HELD_OUT, len(groups) // 10))
    return [text for group in shuffled[count:] for text in group], [group[0] for group in shuffled[:count]], too_long


def _claim(out: Path, files: Pretrained, examples: Sequence[Example], training: Training) -> None:
    """Record what is being trained, and refuse to go on from a checkpoint of something else."""
    path = out / "training.json"
    settings = {
        "model": files.fingerprint(),
        "examples": digest([example.model_dump() for example in examples]),
        **training.model_dump(exclude={"steps"}),
    }
    if path.exists() and (out / "checkpoint.safetensors").exists():
        earlier = read_json(path).get("settings", {})
        if changed := [name.replace("_", " ") for name, value in settings.items() if earlier.get(name) != value]:
            raise InputError(f"{out} holds a fine-tune that differs in: {', '.join(changed)}. Choose another --out.")
    prompts = sorted({digest(example.request.messages[-1].content) for example in examples})
    write_atomically(path, json.dumps({"settings": settings, "prompts": prompts}, indent=1).encode())


class _Trainer:
    def __init__(self, files: Pretrained, training: Training, checkpoint: Path) -> None:
        self._torch = torch = import_extra("torch", "torch")
        self._tensors = import_extra("safetensors.torch", "torch")
        peft = import_extra("peft", "torch")
        self._training, self._checkpoint = training, checkpoint
        self.four_bit = best_device() == "cuda" and importlib.util.find_spec("bitsandbytes") is not None
        if best_device() == "cuda" and not self.four_bit:
            notice("Training without 4-bit weights, which need bitsandbytes: pip install bitsandbytes")
        with progress(f"Loading {files.name}"):
            model = files.load(four_bit=self.four_bit)
        if self.four_bit:
            model = peft.prepare_model_for_kbit_training(model, use_gradient_checkpointing=False)
        # Computing activations twice saves memory, which a small model does not need.
        if model.num_parameters() > 5e8 and model.supports_gradient_checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        torch.manual_seed(training.seed)
        lora = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=training.rank,
            lora_alpha=2 * training.rank,
            lora_dropout=0.1,
            target_modules="all-linear",
        )
        self._model = peft.get_peft_model(model, lora)
        self._weights = {name: weight for name, weight in self._model.named_parameters() if weight.requires_grad}
        self._optimiser = torch.optim.AdamW(self._weights.values(), lr=training.learning_rate, weight_decay=0)

    def _losses(self, texts: Sequence[_Text], starts: Sequence[int]) -> list[Any]:
        """For each text, the loss of every token from its start on."""
        torch, width, first = self._torch, max(len(text.tokens) for text in texts), min(starts)
        # Padding comes last, where no real token can attend to it.
        rows = [text.tokens + [0] * (width - len(text.tokens)) for text in texts]
        tokens = torch.tensor(rows, device=self._model.device)
        logits = self._model(input_ids=tokens[:, :-1], use_cache=False, logits_to_keep=width - first).logits
        logits = logits[:, first - width :]
        flat = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), tokens[:, first:].flatten().to(logits.device), reduction="none"
        )
        each = zip(flat.view(len(texts), -1), texts, starts, strict=True)
        return [row[start - first : len(text.tokens) - first] for row, text, start in each]

    def measure(self, texts: Sequence[_Text]) -> Loss:
        self._model.eval()
        whole: list[float] = []
        answers: list[float] = []
        with self._torch.no_grad(), progress("Measuring the loss", len(texts)) as advance:
            for text in texts:
                losses = self._losses([text], [1])[0].tolist()
                whole += losses
                answers += losses[text.answer - 1 :]
                advance()
        return Loss(text=sum(whole) / len(whole), answer=sum(answers) / len(answers))

    def train(self, texts: list[_Text], done: int) -> None:
        training, saved = self._training, time.monotonic()
        size = training.batch_size * training.accumulate
        # Each step's examples and dropout follow from the seed, so a resumed run equals an unbroken one.
        shuffler, order = random.Random(training.seed), list[_Text]()
        while len(order) < training.steps * size:
            order += shuffler.sample(texts, len(texts))
        self._model.train()
        with progress("Training", training.steps - done) as advance:
            for step in range(done + 1, training.steps + 1):
                self._torch.manual_seed(int(digest([training.seed, step])[:15], 16))
                loss = self._step(sorted(order[(step - 1) * size : step * size], key=lambda text: len(text.tokens)))
                if not math.isfinite(loss):
                    raise GtfsbenchError(f"The loss became {loss} at step {step}. Try a lower --learning-rate.")
                if step == training.steps or time.monotonic() - saved > _SAVE_SECONDS:
                    self._save_checkpoint(step)
                    saved = time.monotonic()
                advance(1, f"step {step}, loss {loss:.3f}")

    def _step(self, texts: list[_Text]) -> float:
        starts = [text.answer if self._training.answer_only else 1 for text in texts]
        count = sum(len(text.tokens) for text in texts) - sum(starts)
        total = 0.0
        for first in range(0, len(texts), self._training.batch_size):
            part = slice(first, first + self._training.batch_size)
            loss = self._torch.cat(self._losses(texts[part], starts[part])).sum() / count
            loss.backward()
            total += loss.item()
        self._torch.nn.utils.clip_grad_norm_(self._weights.values(), 0.3)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return total

    def _save_checkpoint(self, step: int) -> None:
        tensors = {"step": self._torch.tensor(step)}
        for name, weight in self._weights.items():
            tensors[name] = weight.detach()
            tensors.update({f"{name}/{key}": value for key, value in self._optimiser.state[weight].items()})
        write_atomically(self._checkpoint, self._tensors.save(tensors))

    def resume(self) -> int:
        """Take up the checkpoint, if there is one, and give its step."""
        if not self._checkpoint.exists():
            return 0
        try:
            tensors = self._tensors.load(self._checkpoint.read_bytes())
            step = int(tensors["step"])
        except Exception as error:  # safetensors has its own error for a damaged file
            raise InputError(f"{self._checkpoint} is damaged ({first_line(error)}). Delete it to start over.") from None
        if step > self._training.steps:
            raise InputError(f"{self._checkpoint} is already at step {step}. Raise --steps, or choose another --out.")
        state = self._optimiser.state_dict()
        for index, (name, weight) in enumerate(self._weights.items()):
            weight.data.copy_(tensors[name])
            if f"{name}/step" in tensors:
                state["state"][index] = {key: tensors[f"{name}/{key}"] for key in ("step", "exp_avg", "exp_avg_sq")}
        self._optimiser.load_state_dict(state)
        notice(f"Resuming from step {step}.")
        return step

    def save_adapter(self, out: Path, base: str) -> None:
        config = self._model.peft_config["default"]
        config.base_model_name_or_path = base
        # A set is written in a different order each time, which would change the adapter's fingerprint.
        config.target_modules = sorted(config.target_modules)
        self._model.save_pretrained(str(out), save_embedding_layers=False)
