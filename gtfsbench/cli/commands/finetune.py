"""`gtfsbench finetune`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, EncodingOption, FeedOption, Seed, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice, printable


def command(
    model: Annotated[
        str, typer.Option("--model", metavar="NAME", help="The base model: a hub repository or a folder.")
    ],
    set_name: Annotated[
        str,
        typer.Option(
            "--set",
            metavar="NAME|FILE",
            help="A question set, stbench/TASK for its training file, or embedded for the embedded model's questions.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The adapter's folder. Give it again to resume.")
    ],
    split: Annotated[
        Literal["train", "valid"] | None, typer.Option(help="The STBench file to train on. Default: train.")
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Warn of training questions that are in this set. Default: --set."),
    ] = None,
    feed: FeedOption = None,
    count: Annotated[int | None, typer.Option(min=2, max=1_000_000, help="How many questions to generate.")] = None,
    steps: Annotated[int, typer.Option(min=1, max=1_000_000, help="The number of training steps.")] = 1000,
    batch_size: Annotated[int, typer.Option(min=1, max=1024, help="The number of examples in a batch.")] = 4,
    accumulate: Annotated[int, typer.Option(min=1, max=1024, help="The number of batches in a step.")] = 4,
    learning_rate: Annotated[float, typer.Option(help="AdamW's rate, or its peak with --set embedded.")] = 2e-4,
    rank: Annotated[int, typer.Option(min=1, max=1024, help="The rank of the adapter. Alpha is twice this.")] = 8,
    max_length: Annotated[int, typer.Option(min=2, help="Leave out examples of more tokens than this.")] = 2048,
    loss: Annotated[
        Literal["text", "answer"] | None,
        typer.Option(help="Train on the whole text, or only the answer. Default: text for STBench, else answer."),
    ] = None,
    bfloat16: Annotated[
        bool, typer.Option("--bfloat16", help="Train in bfloat16, which is faster on processors that support it.")
    ] = False,
    seed: Seed = 0,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Train a LoRA adapter. Evaluate it with `run --model hf:DIR`, or `embedded:DIR` for --set embedded."""
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.finetune.data import embedded_training, overlap, set_training, stbench_training
    from gtfsbench.finetune.lora import Training
    from gtfsbench.finetune.trainer import finetune
    from gtfsbench.models.local.hf import TransformersModel
    from gtfsbench.sets.catalogue import needs_feed, open_set, split_name

    model = model.removeprefix("hf:")
    family, task = split_name(set_name)
    if model.partition(":")[0] in ("", "local", "baseline"):
        raise InputError(f"'{model}' cannot be trained. Give --model a hub repository or a folder in safetensors.")
    if not 0 < learning_rate <= 1:
        raise InputError(f"--learning-rate must be above 0 and at most 1, not {learning_rate}.")
    if family == "stbench" and (not task or "," in task):
        raise InputError("STBench trains one adapter for each task. Name one, as in --set stbench/DD.")
    if split and family != "stbench":
        raise InputError("--split chooses among STBench's files. Drop it for other sets.")
    generated = needs_feed(set_name) or needs_feed(test or "")
    if (feed and not generated) or (count and not needs_feed(set_name)):
        raise InputError("--feed and --count shape a generated set, such as gtfs-queries. Drop them for other sets.")

    loaded = load_feed(feed, encoding=encoding) if generated else None
    is_embedded = set_name == "embedded"
    test_set = open_set(test or set_name, feed=loaded, encoding=encoding) if test or not is_embedded else None
    if is_embedded:
        data = embedded_training(steps * batch_size * accumulate, seed)
    elif family == "stbench":
        data = stbench_training(str(task), split or "train")
    else:
        training_set = open_set(set_name, feed=loaded, seed=seed, count=count, encoding=encoding)
        data = set_training(training_set, TransformersModel(model))
    for text in (*(loaded.notices if loaded else ()), *data.notices):
        notice(text)
    shared = overlap(data, test_set) if test_set else 0
    if test_set and shared:
        notice(
            f"Warning: {shared} of the {len(test_set.questions)} questions of {test_set.name} are trained on, "
            "so a score on that set would overstate the adapter. --test names another set to check."
        )

    training = Training(
        steps=steps,
        batch_size=batch_size,
        accumulate=accumulate,
        learning_rate=learning_rate,
        rank=rank,
        max_length=max_length,
        answer_only=loss == "answer" if loss else family != "stbench",
        seed=seed,
        dropout=0 if is_embedded else 0.1,
        decay=is_embedded,
        bfloat16=bfloat16,
    )
    trained = finetune(model, data.examples, out.expanduser(), training)
    if as_json:
        print_json(
            {
                **trained.model_dump(),
                "test": test_set and test_set.name,
                "overlap": shared,
                "settings": training.model_dump(),
            }
        )
        return
    before, after = trained.loss_before, trained.loss_after
    print(f"Trained for {steps} steps on {trained.examples} examples. Loss on {trained.held_out} others:")
    print(f"  whole text  {before.text:.3f} -> {after.text:.3f}")
    print(f"  answer      {before.answer:.3f} -> {after.answer:.3f}")
    print(
        printable(
            f"Evaluate it with: gtfsbench run --model {'embedded' if is_embedded else 'hf'}:{trained.adapter} ..."
        )
    )
