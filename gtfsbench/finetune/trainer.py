"""Fine-tune a model on examples, by default with the settings of STBench."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from gtfsbench.errors import InputError
from gtfsbench.finetune.lora import Lora, Loss, Text, Training
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.models.exchange import Request
from gtfsbench.models.local.decoding import common_length
from gtfsbench.models.local.pretrained import Pretrained, best_device, enough_memory
from gtfsbench.models.local.weights import read_json
from gtfsbench.record import Record, digest
from gtfsbench.terminal import notice, progress

_HELD_OUT = 32  # the most examples that are kept out of training, to measure the loss on


class Example(Record):
    """A request, and the reply to learn."""

    request: Request
    reply: str
    group: str  # examples of one group, such as the variants of a question, are held out together or not at all


class Trained(Record):
    """The summary of a finished fine-tune."""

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


def finetune(model: str, examples: Sequence[Example], out: Path, training: Training) -> Trained:
    """Train an adapter for `model` in `out`, or resume from the checkpoint there."""
    if out.exists() and not (out / "training.json").exists() and {path.name for path in out.iterdir()} - {".lock"}:
        raise InputError(f"{out} holds other files. Give --out a new or empty folder.")
    files = Pretrained(model)
    if files.adapter or files.config.is_encoder_decoder:
        raise InputError(f"{model} is an adapter or an encoder-decoder. Give --model a causal language model.")
    train, held_out, too_long = _split(files, examples, training)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", blocking=False), enough_memory("Lower --batch-size or --max-length."):
            _record_settings(out, files, examples, training)
            lora = Lora(files, training)
            before = lora.measure(held_out)
            resumed_from = lora.train(train, out / "checkpoints")
            after = lora.measure(held_out)
            lora.save(out, str(files.folder) if Path(model).expanduser().is_dir() else model)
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
        four_bit=lora.four_bit,
        loss_before=before,
        loss_after=after,
    )


def _split(files: Pretrained, examples: Sequence[Example], training: Training) -> tuple[list[Text], list[Text], int]:
    """Return the texts to train on, the held-out texts, and the number that were too long."""
    longest = min(training.max_length, files.context)
    end = [files.tokeniser.eos_token_id] if files.tokeniser.eos_token_id is not None else []
    groups: dict[str, list[Text]] = {}
    with progress("Tokenising", len(examples)) as advance:
        for example in examples:
            tokens = files.format.tokens(example.request, example.reply) + end
            if len(tokens) <= longest:
                answer = max(1, common_length(files.format.tokens(example.request), tokens))
                groups.setdefault(example.group, []).append(Text(tokens, answer))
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


def _record_settings(out: Path, files: Pretrained, examples: Sequence[Example], training: Training) -> None:
    """Record what is being trained, and refuse to resume a fine-tune with other settings."""
    path = out / "training.json"
    settings = {
        "model": files.fingerprint(),
        "examples": digest([example.model_dump() for example in examples]),
        **training.model_dump(exclude={"steps"}),
    }
    if path.exists() and any(out.glob("checkpoint*")):
        earlier = read_json(path).get("settings", {})
        if changed := [name.replace("_", " ") for name, value in settings.items() if earlier.get(name) != value]:
            raise InputError(f"{out} holds a fine-tune that differs in: {', '.join(changed)}. Choose another --out.")
    prompts = sorted({digest(example.request.messages[-1].content) for example in examples})
    write_atomically(path, json.dumps({"settings": settings, "prompts": prompts}, indent=1).encode())
