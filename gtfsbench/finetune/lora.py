"""Train a LoRA adapter with transformers' `Trainer`."""

import importlib.util
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gtfsbench.errors import GtfsbenchError, InputError, import_extra
from gtfsbench.models.local.pretrained import Pretrained, best_device, import_transformers
from gtfsbench.record import Record
from gtfsbench.terminal import notice, progress

_SAVE_SECONDS = 60
_NO_LOSS = -100  # the label of a token that transformers leaves out of the loss


class Training(Record):
    """The settings of a fine-tune."""

    steps: int = 1000
    batch_size: int = 4
    accumulate: int = 4
    learning_rate: float = 2e-4
    rank: int = 8
    max_length: int = 2048
    answer_only: bool = False
    seed: int = 0
    dropout: float = 0.1
    decay: bool = False  # warm the learning rate up, then lower it to nothing; and batch examples of like length
    bfloat16: bool = False


class Loss(Record):
    """The mean cross-entropy of a token in the held-out examples."""

    text: float
    answer: float


class Text(NamedTuple):
    """An example as tokens."""

    tokens: list[int]
    answer: int  # where the reply begins


class Lora:
    """A base model with a new adapter on every projection."""

    def __init__(self, files: Pretrained, training: Training) -> None:
        self._torch, peft = import_extra("torch", "torch"), import_extra("peft", "torch")
        self._training = training
        self.four_bit = best_device() == "cuda" and importlib.util.find_spec("bitsandbytes") is not None
        if best_device() == "cuda" and not self.four_bit:
            notice("Training without 4-bit weights, which need bitsandbytes: pip install bitsandbytes")
        with progress(f"Loading {files.name}"):
            model = files.load(four_bit=self.four_bit, bfloat16=training.bfloat16)
        if self.four_bit:
            model = peft.prepare_model_for_kbit_training(model, use_gradient_checkpointing=False)
        # Computing activations twice saves memory, which a small model does not need.
        if model.num_parameters() > 5e8 and model.supports_gradient_checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        self._torch.manual_seed(training.seed)
        config = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=training.rank,
            lora_alpha=2 * training.rank,
            lora_dropout=training.dropout,
            target_modules="all-linear",
        )
        self._model = peft.get_peft_model(model, config)

    def measure(self, texts: Sequence[Text]) -> Loss:
        """Compute the loss on texts that are not trained on."""
        self._model.eval()
        whole: list[float] = []
        answers: list[float] = []
        with self._torch.no_grad(), progress("Measuring the loss", len(texts)) as advance:
            for text in texts:
                tokens = self._torch.tensor(text.tokens, device=self._model.device)
                logits = self._model(input_ids=tokens[None, :-1]).logits[0].float()
                losses = self._torch.nn.functional.cross_entropy(logits, tokens[1:].to(logits.device), reduction="none")
                whole += losses.tolist()
                answers += losses[text.answer - 1 :].tolist()
                advance()
        return Loss(text=sum(whole) / len(whole), answer=sum(answers) / len(answers))

    def train(self, texts: Sequence[Text], checkpoints: Path) -> int:
        """Train up to the last step, resuming from the latest checkpoint. Return that checkpoint's step, or 0."""
        transformers, training = import_transformers(), self._training
        # A checkpoint's state is written last, so one that was cut off has none.
        states = checkpoints.glob("checkpoint-*/trainer_state.json")
        done = max((int(state.parent.name.rpartition("-")[2]) for state in states), default=0)
        latest = checkpoints / f"checkpoint-{done}"
        if done > training.steps:
            raise InputError(f"{latest} is already at step {done}. Raise --steps, or choose another --out.")
        if done:
            notice(f"Resuming from step {done}.")
        if done == training.steps:
            self._model.load_adapter(str(latest), "default", is_trainable=True)
            return done
        arguments = transformers.TrainingArguments(
            output_dir=str(checkpoints),
            max_steps=training.steps,
            per_device_train_batch_size=training.batch_size,
            gradient_accumulation_steps=training.accumulate,
            learning_rate=training.learning_rate,
            lr_scheduler_type="linear" if training.decay else "constant",
            warmup_steps=min(50, training.steps // 10) if training.decay else 0,
            train_sampling_strategy="group_by_length" if training.decay else "random",
            bf16=training.bfloat16,
            use_cpu=best_device() == "cpu",
            max_grad_norm=0.3,
            seed=training.seed,
            logging_steps=1,
            logging_nan_inf_filter=False,
            save_strategy="no",
            save_total_limit=1,
            remove_unused_columns=False,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to="none",
        )
        with progress("Training", training.steps - done) as advance:
            dataset = [{"input_ids": text.tokens, "text": text} for text in texts]
            trainer = transformers.Trainer(
                self._model, arguments, data_collator=self._batch, train_dataset=dataset, callbacks=[_watcher(advance)]
            )
            trainer.compute_loss = self._loss
            trainer.remove_callback(transformers.PrinterCallback)
            trainer.train(resume_from_checkpoint=str(latest) if done else None)
        return done

    def _loss(self, model: Any, batch: dict[str, Any], num_items_in_batch: Any) -> Any:
        """Return the batch's share of the step's loss."""
        targets = batch["labels"][:, 1:]
        learnt = targets != _NO_LOSS
        # The output layer is much of a small model's work, so it gets only the positions that have a loss.
        with self._model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0][learnt]):
            logits = model(input_ids=batch["input_ids"][:, :-1], use_cache=False).logits
        total = self._torch.nn.functional.cross_entropy(logits.float(), targets[learnt], reduction="sum")
        return total / num_items_in_batch

    def _batch(self, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
        texts = [row["text"] for row in rows]
        # Padding comes last, where no real token can attend to it.
        width = max(len(text.tokens) for text in texts)
        starts = [text.answer if self._training.answer_only else 0 for text in texts]
        labels = [[_NO_LOSS] * start + text.tokens[start:] for text, start in zip(texts, starts, strict=True)]
        return {
            "input_ids": self._torch.tensor([text.tokens + [0] * (width - len(text.tokens)) for text in texts]),
            "labels": self._torch.tensor([row + [_NO_LOSS] * (width - len(row)) for row in labels]),
        }

    def save(self, out: Path, base: str) -> None:
        """Write the adapter, naming `base` as its model."""
        config = self._model.peft_config["default"]
        config.base_model_name_or_path = base
        # A set is written in a different order each time, which would change the adapter's fingerprint.
        config.target_modules = sorted(config.target_modules)
        if self._training.bfloat16:
            self._model.to(self._torch.bfloat16)  # this halves the file, and training computed in that precision
        self._model.save_pretrained(str(out), save_embedding_layers=False)


def _watcher(advance: Callable[..., None]) -> Any:
    """Return a callback that shows progress, stops if the loss is not finite, and saves a checkpoint each minute."""

    class Watcher(import_transformers().TrainerCallback):  # type: ignore[misc]
        saved = time.monotonic()

        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.global_step == state.max_steps or time.monotonic() - self.saved > _SAVE_SECONDS:
                control.should_save, self.saved = True, time.monotonic()

        def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
            if (loss := logs.get("loss")) is None:
                return
            if not math.isfinite(loss):
                raise GtfsbenchError(
                    f"The loss became {loss} at step {state.global_step}. Try a lower --learning-rate."
                )
            advance(1, f"step {state.global_step}, loss {loss:.3f}")

    return Watcher()
