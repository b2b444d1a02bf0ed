"""What `run` shows while it works and when it is done."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import typer

from gtfsbench.cli.options import print_json
from gtfsbench.errors import InputError, Mismatch
from gtfsbench.report.summary import Summary, summarise
from gtfsbench.runs.estimate import Estimate
from gtfsbench.runs.folder import Run
from gtfsbench.runs.launch import Launch
from gtfsbench.runs.records import Result
from gtfsbench.terminal import console, notice, printable

T = TypeVar("T")
_LONGEST_MESSAGE = 4000


def run_all(launches: Sequence[Launch], *, dry_run: bool, show: bool, as_json: bool) -> None:
    try:
        if dry_run:
            _show_estimates(_each(launches, Launch.dry_run), sweep=len(launches) > 1, as_json=as_json)
        else:
            _run(launches, _show_result if show else None, as_json=as_json)
    except KeyboardInterrupt:
        notice("Interrupted. The results so far are saved: the same command finishes the run.")
        raise typer.Exit(130) from None


def export(launches: Sequence[Launch], file: Path, *, as_json: bool) -> None:
    """Write one run's prompts to a file."""
    if len(launches) > 1:
        raise InputError("--export-prompts writes the prompts of one run. Give each option once.")
    count = asyncio.run(launches[0].export_prompts(file))
    if as_json:
        print_json({"file": str(file), "prompts": count})
    else:
        console().print(printable(f"Wrote {count:,} prompts to {file}."))
    notice("To score the replies, repeat this command with --model replay:FILE in place of --export-prompts.")


def _each(launches: Sequence[Launch], work: Callable[[Launch], Awaitable[T]]) -> list[tuple[Launch, T]]:
    async def in_turn() -> list[tuple[Launch, T]]:
        if len(launches) == 1:
            return [(launches[0], await work(launches[0]))]
        done = []
        for launch in launches:
            notice(f"== {_title(launch)}")
            try:
                done.append((launch, await work(launch)))
            except Mismatch as error:
                notice(f"Skipped: {error}")
        if not done:
            raise InputError("No combination of these modes, sets and recipes goes together.")
        return done

    return asyncio.run(in_turn())


def _run(launches: Sequence[Launch], on_result: Callable[[Result], None] | None, *, as_json: bool) -> None:
    summaries: list[Summary] = []

    async def run_one(launch: Launch) -> Run:
        if launch.max_cost is not None:  # one allowance for the whole sweep
            launch = replace(launch, max_cost=launch.max_cost - sum(summary.cost or 0 for summary in summaries))
        run = await launch.run(on_result)
        summaries.append(summarise(run))
        return run

    runs = [run for _, run in _each(launches, run_one)]
    if as_json:
        printed = [summary.model_dump(mode="json") for summary in summaries]
        print_json(printed[0] if len(launches) == 1 else {"runs": printed})
    else:
        from gtfsbench.cli.terminal.report import show_comparison, show_summary

        for run, summary in zip(runs, summaries, strict=True):
            show_summary(run, summary)
        if len(runs) > 1:
            show_comparison(runs)
    asked = [summary for run, summary in zip(runs, summaries, strict=True) if not run.info.is_replay]
    errors = sum(summary.outcomes.get("api-error", 0) for summary in asked)
    if errors:
        notice(f"{errors} questions met an API error, and are not in the accuracy. The same command asks them again.")
    if any(s.total < s.planned or 0 < s.total == s.outcomes.get("api-error") for s in summaries):
        raise typer.Exit(1)


def _title(launch: Launch) -> str:
    settings = launch.settings
    return ", ".join(filter(None, (settings.model, settings.mode, settings.set, settings.recipe)))


def _show_result(result: Result) -> None:
    from gtfsbench.cli.terminal.program import show_execution, show_program

    out, last = console(), result.final
    out.print()
    out.print(printable(result.question.question), style="bold")
    for label, text in (result.question.options or {}).items():
        out.print(printable(f"  {label}) {text}"))
    if last.program and last.execution:
        show_program(last.program)
        show_execution(last.execution)
    else:
        out.print(printable(last.reply.text or last.reply.error or ""))
    tries = f", after {len(result.attempts)} attempts" if len(result.attempts) > 1 else ""
    tries += " (reply from the cache)" if last.reply.cached else ""
    expected = "" if result.outcome == "correct" else f"; expected {json.dumps(result.expected, ensure_ascii=False)}"
    out.print(printable(f"{result.outcome}{tries}{expected}"), style="green" if result.outcome == "correct" else "red")


def _show_estimates(estimates: Sequence[tuple[Launch, Estimate]], *, sweep: bool, as_json: bool) -> None:
    if as_json:
        printed = [{"title": _title(launch), **estimate.model_dump(mode="json")} for launch, estimate in estimates]
        print_json({"runs": printed} if sweep else printed[0])
        return
    out = console()
    for launch, estimate in estimates:
        out.rule(printable(f"The first prompt of {_title(launch)}"))
        for message in estimate.first_prompt:
            more = len(message.content) - _LONGEST_MESSAGE
            out.print(f"[{message.role}]", style="bold")
            out.print(printable(message.content[:_LONGEST_MESSAGE]), soft_wrap=True)
            if more > 0:
                out.print(f"... and {more:,} more characters, which --json shows", style="dim")
        out.rule()
        out.print(f"Requests:      {estimate.requests:,} still to send, for {estimate.questions:,} questions")
        out.print(f"Prompt tokens: about {estimate.prompt_tokens:,}")
        out.print(f"Reply tokens:  at most {estimate.completion_tokens:,}")
        cost = "give --price-in and --price-out" if estimate.cost is None else f"about {estimate.cost:.4f} at most"
        out.print(f"Cost:          {cost}")
    out.print("Repairs, a teacher's replies and a model's hidden reasoning come on top.")
