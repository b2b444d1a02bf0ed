"""Carry out the runs of the `run` command, and print their progress and their report."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

import typer

from gtfsbench.cli.options import print_json
from gtfsbench.cli.terminal.report import show_report
from gtfsbench.errors import GtfsbenchError, InputError, Mismatch
from gtfsbench.formats.urls import public_url
from gtfsbench.report.report import Report
from gtfsbench.report.summary import to_json
from gtfsbench.runs.launch import Launch
from gtfsbench.runs.planning.estimate import Estimate
from gtfsbench.runs.records import Result
from gtfsbench.terminal import console, notice, printable

T = TypeVar("T")
_LONGEST_MESSAGE = 4000


def run_all(launches: Sequence[Launch], *, dry_run: bool, show: bool, as_json: bool) -> None:
    """Carry out or estimate the runs, and print the outcome."""
    try:
        if dry_run:
            _show_estimates(asyncio.run(_each(launches, Launch.dry_run)), as_json=as_json)
        else:
            _run(launches, _show_result if show else None, as_json=as_json)
    except KeyboardInterrupt:
        notice("Interrupted. The results so far are saved. Repeat the command to finish the run.")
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


async def _each(launches: Sequence[Launch], work: Callable[[Launch], Awaitable[T]]) -> list[tuple[Launch, T]]:
    """Do the work of each run in turn. If one model fails, the others go on, and its error is raised at the end."""
    if len(launches) == 1:
        return [(launches[0], await work(launches[0]))]
    done = []
    failures: dict[tuple[str, str | None], GtfsbenchError] = {}
    for number, launch in enumerate(launches, 1):
        if (model := (launch.settings.model, launch.settings.base_url)) in failures:
            continue
        notice(f"== Run {number} of {len(launches)}: {_title(launch, launches)}")
        try:
            done.append((launch, await work(launch)))
        except Mismatch as error:
            notice(f"Skipped: {error}")
        except InputError:
            raise
        except GtfsbenchError as error:
            failures[model] = error
            notice(f"Leaving {model[0]} unfinished: {error}")
    for failure in failures.values():
        raise failure
    if not done:
        raise InputError("None of these modes, sets and recipes can be used together.")
    return done


def _run(launches: Sequence[Launch], on_result: Callable[[Result], None] | None, *, as_json: bool) -> None:
    for launch in launches:
        launch.check()
    for launch in launches[1:]:
        asyncio.run(launch.count_earlier_cost())
    done = asyncio.run(_each(launches, lambda launch: launch.run(on_result)))
    runs = list({run.path: run for _, run in done}.values())
    report = Report(runs)
    summaries = [entry.summary for entry in report.entries]
    if as_json:
        printed = to_json(summaries)
        print_json({"runs": printed} if launches[0].in_sweep else printed[0])
    else:
        show_report(report)
        if len(runs) > 1:
            console().print(printable(f"Runs: {runs[0].path.parent}"), soft_wrap=True)
    asked = [summary for run, summary in zip(runs, summaries, strict=True) if not run.info.is_replay]
    errors = sum(summary.outcomes.get("api-error", 0) for summary in asked)
    if errors:
        notice(f"{errors} questions had an API error, and are not in the accuracy. Repeat the command to retry them.")
    if any(s.total < s.planned or 0 < s.total == s.outcomes.get("api-error") for s in summaries):
        raise typer.Exit(1)


def _title(launch: Launch, launches: Sequence[Launch]) -> str:
    """Name the run's model, mode, set and recipe, and each setting in which the runs differ."""
    settings = launch.settings
    words = [launch.controls.name or settings.model, settings.mode, settings.set, settings.recipe]
    for name, value in settings:
        differs = value not in (None, {}, ()) and any(getattr(other.settings, name) != value for other in launches)
        if differs and name not in ("model", "mode", "set", "recipe"):
            words.append(f"{name.replace('_', '-')} {public_url(value) if '://' in str(value)[:9] else value}")
    return ", ".join(filter(None, words))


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


def _show_estimates(estimates: Sequence[tuple[Launch, Estimate]], *, as_json: bool) -> None:
    launches, sweep = [launch for launch, _ in estimates], estimates[0][0].in_sweep
    if as_json:
        printed = [{"title": _title(launch, launches), **each.model_dump(mode="json")} for launch, each in estimates]
        print_json({"runs": printed} if sweep else printed[0])
        return
    out, unit = console(), printable(launches[0].controls.currency)
    for launch, estimate in estimates:
        out.print(printable(f"The first prompt of {_title(launch, launches)}:"), style="bold underline")
        for message in estimate.first_prompt:
            more = len(message.content) - _LONGEST_MESSAGE
            out.print(f"[{message.role}]", style="bold")
            out.print(printable(message.content[:_LONGEST_MESSAGE]), soft_wrap=True)
            if more > 0:
                out.print(f"... and {more:,} more characters, which --json shows", style="dim")
        out.print()
        out.print(f"Requests:      {estimate.requests:,} still to send, for {estimate.questions:,} questions")
        out.print(f"Prompt tokens: about {estimate.prompt_tokens:,}")
        out.print(f"Reply tokens:  at most {estimate.completion_tokens:,}")
        cost = "give --price-in and --price-out" if estimate.cost is None else f"at most {estimate.cost:.4f} {unit}"
        out.print(f"Cost:          {cost}")
    if sweep and all(estimate.cost is not None for _, estimate in estimates):
        out.print(f"All {len(estimates)} runs: at most {sum(each.cost or 0 for _, each in estimates):.4f} {unit}")
    out.print("This does not include repairs, a teacher's replies or a model's hidden reasoning.")
