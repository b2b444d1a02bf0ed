"""`gtfsbench run`."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, Backend, BaseUrl, FeedOption, Gold, Seed, Timeout
from gtfsbench.errors import InputError

Option = typer.Option


def command(
    mode: Annotated[
        list[str],
        Option("--mode", metavar="ps|zs|mcq", help="Program synthesis, zero-shot or multiple choice. Repeatable."),
    ],
    sets: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME|FILE", help="Default: gtfs-queries, or gtfs-spec for mcq. Repeatable."),
    ] = None,
    feed: FeedOption = None,
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="MODEL",
            help="local, local:NAME-OR-PATH, hf:NAME-OR-PATH, baseline:..., replay:FILE, or a model's name at the "
            "endpoint. Default: $GTFSBENCH_MODEL, or local. Repeatable.",
        ),
    ] = None,
    base_url: BaseUrl = None,
    recipe: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="ps: assisted (default) or paper. mcq: plain (default), cot, workflow. Repeatable."
        ),
    ] = None,
    language: Annotated[
        Literal["sql", "python"] | None, Option(help="ps. Default: sql for assisted, python for paper.")
    ] = None,
    shots: Annotated[int | None, Option(metavar="N", min=0, help="Worked examples in each prompt.")] = None,
    gold: Gold = "audited",
    budget: Annotated[
        int | None, Option(metavar="TOKENS", min=1, help="Trim the feed so that a zero-shot prompt fits.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Ask a sample, spread over categories.")] = None,
    seed: Seed = 0,
    repeats: Annotated[int, Option(metavar="N", min=1, help="Ask each question N times.")] = 1,
    export_prompts: Annotated[
        Path | None, Option(metavar="FILE", help="Write the messages for each id as JSON Lines; ask nothing.")
    ] = None,
    augment: Annotated[bool, Option("--augment", help='mcq: add "None of these" variants.')] = False,
    rotate: Annotated[bool, Option("--rotate", help="mcq: add variants with the options rotated.")] = False,
    logprobs: Annotated[bool, Option("--logprobs", help="mcq: choose by log-probability.")] = False,
    style: Annotated[Literal["auto", "chat", "completion"], Option(help="mcq: how a prompt is sent.")] = "auto",
    teacher: Annotated[str | None, Option(metavar="MODEL", help="mcq: writes the reasoning of cot examples.")] = None,
    selector: Annotated[Literal["random", "centroid"] | None, Option(help="mcq: how examples are chosen.")] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Switch off card, names, examples or repair in the recipe assisted. Repeatable."),
    ] = None,
    robust: Annotated[int, Option(metavar="N", min=0, help="ps: check right programs on N altered feeds.")] = 0,
    temperature: Annotated[float | None, Option(min=0, max=2, help="Default: the recipe's.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", min=1, help="Of a reply. Default: the recipe's.")] = None,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    concurrency: Annotated[
        int | None, Option(metavar="N", min=1, help="Questions at a time. Default: 16 at an endpoint.")
    ] = None,
    attempts: Annotated[int, Option(metavar="N", min=1, help="Tries at a request that fails in passing.")] = 6,
    request_timeout: Annotated[float, Option(metavar="S", min=0.01, help="Seconds that a request may take.")] = 600.0,
    cache: Annotated[bool, Option(help="Reuse replies from earlier runs.")] = True,
    batch: Annotated[bool, Option("--batch", help="Send the run through the endpoint's Batch API.")] = False,
    shard: Annotated[str | None, Option(metavar="I/N", help="Ask only the I-th of N shares, from 1.")] = None,
    price_in: Annotated[float | None, Option(metavar="X", help="Price of a million prompt tokens.")] = None,
    price_out: Annotated[float | None, Option(metavar="X", help="Price of a million reply tokens.")] = None,
    prices: Annotated[Path | None, Option(metavar="FILE", help="Prices by model, as JSON.")] = None,
    max_cost: Annotated[float | None, Option(metavar="X", min=0, help="Stop before a run costs more.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the first prompt, tokens and cost; ask nothing.")] = False,
    show: Annotated[bool, Option("--show", help="Show each question with its program and result.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder, or the parent of a sweep's. Default: under runs/.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Ask a model a set of questions, and score it. Repeating the command finishes an unfinished run.

    Several modes, sets, models or recipes make a sweep: a run for each combination, and one comparison.
    """
    import os

    from gtfsbench.cli.terminal.run import export, run_all
    from gtfsbench.models.exchange import is_in_process
    from gtfsbench.models.prices import find_prices
    from gtfsbench.runs.launch import Launch
    from gtfsbench.runs.records import Settings
    from gtfsbench.runs.sweep import combinations
    from gtfsbench.terminal import notice

    if show and as_json:
        raise InputError("--show prints text, and --json allows none. Drop one of them.")
    shared = {
        "base_url": base_url,
        "feed": feed,
        "language": language,
        "shots": shots,
        "gold": gold,
        "budget": budget,
        "limit": limit,
        "seed": seed,
        "repeats": repeats,
        "augment": augment,
        "rotate": rotate,
        "logprobs": logprobs,
        "style": style,
        "teacher": teacher,
        "selector": selector,
        "without": tuple(sorted({part.strip() for parts in without or () for part in parts.split(",")})),
        "robust": robust,
        "temperature": temperature,
        "max_tokens": max_tokens,
        "timeout": timeout,
        "shard": _shard(shard),
    }
    models = model or [os.environ.get("GTFSBENCH_MODEL") or "local"]
    if base_url and all(map(is_in_process, [*models, teacher] if teacher else models)):
        raise InputError(f"--base-url has no effect on {models[0]}. Name the endpoint's model with --model.")
    every = combinations(mode, sets or (), models, recipe or (), shared)
    if timeout != Settings.model_fields["timeout"].default and "ps" not in mode:
        notice("--timeout limits a program, and this mode runs none. For a model's reply, use --request-timeout.")
    launches = [
        Launch(
            settings,
            out=out if len(every) == 1 else None,
            parent=out or Path("runs"),
            sandbox=sandbox,
            concurrency=concurrency,
            attempts=attempts,
            request_timeout=request_timeout,
            cache=cache,
            batch=batch,
            prices=find_prices(settings.model, price_in=price_in, price_out=price_out, file=prices),
            max_cost=max_cost,
        )
        for settings in every
    ]
    if export_prompts:
        export(launches, export_prompts, as_json=as_json)
        return
    run_all(launches, dry_run=dry_run, show=show, as_json=as_json)


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)):
        raise InputError(f"--shard takes I/N, such as 1/3, and not '{text}'.")
    return int(match[1]), int(match[2])
