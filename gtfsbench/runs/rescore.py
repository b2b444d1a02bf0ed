"""Grading a stored run again, with no model."""

from contextlib import ExitStack
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.execute.sandbox import Sandbox, open_sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.modes.attempt import Solution
from gtfsbench.modes.ps.recipe import program_in
from gtfsbench.runs.feed import as_programs_see, find_feed
from gtfsbench.runs.folder import Run, locked, write_info, writing
from gtfsbench.runs.records import Result, RunInfo
from gtfsbench.runs.results import graded
from gtfsbench.terminal import notice


def rescore(
    path: Path, *, rerun: bool = False, feed: str | None = None, sandbox: str = "auto"
) -> list[tuple[str, str, str]]:
    """Append the results that change, so that the earlier ones stay. Returns each id, and its old and new outcome.

    A program is run only if it was not found in its reply before, or with `rerun` if it failed.
    """
    run = Run(path)
    changes: list[tuple[str, str, str]] = []
    with locked(path), writing(path) as writer, ExitStack() as stack:
        programs = _Programs(run.info, stack, rerun, feed, sandbox)
        for old in run.results():
            new = graded(run.info.settings.mode, old.question, programs.solution(old), old.repeat)
            # The altered copies were only tried on programs that were right at the time.
            robust = old.robust
            if robust is not None and new.outcome != old.outcome:
                robust = None if new.outcome == "correct" else False
            new = new.model_copy(update={"cost": old.cost, "robust": robust})
            if new != old:
                writer.add(new)
                changes.append((old.id, old.outcome, new.outcome))
        note = f"Some outcomes were changed by `rescore` in gtfsbench {version('gtfsbench')}."
        if any(before != after for _, before, after in changes) and note not in run.info.notices:
            write_info(path, run.info.model_copy(update={"notices": (*run.info.notices, note)}))
    return changes


class _Programs:
    """Runs the programs that rescoring needs. The feed and the sandbox are opened only if there is one."""

    def __init__(self, info: RunInfo, stack: ExitStack, rerun: bool, feed: str | None, backend: str) -> None:
        self._info, self._stack, self._rerun, self._feed_source, self._backend = info, stack, rerun, feed, backend

    def solution(self, result: Result) -> Solution:
        """The result's solution, with the graded attempt's program run now if need be."""
        attempt, settings = result.final, self._info.settings
        program = attempt.program if self._rerun and attempt.execution and attempt.execution.status != "ok" else None
        # Other recipes read their replies in their own ways.
        if settings.recipe in ("paper", "assisted") and not attempt.program and attempt.declined is None:
            program = program_in(attempt.reply)
        if program is None or isinstance(feed := self._feed, InputError):
            return result.solution
        variables = None if feed else {"question": result.question.question}
        execution = self._sandbox.run(program, feed=feed, variables=variables, timeout=settings.timeout)
        attempts = list(result.attempts)
        attempts[result.chosen] = attempt.model_copy(update={"program": program, "execution": execution})
        return result.solution.model_copy(update={"attempts": tuple(attempts)})

    @cached_property
    def _feed(self) -> LoadedFeed | InputError | None:
        try:
            feed = find_feed(self._info, self._feed_source)
        except InputError as error:
            if self._rerun or self._feed_source:
                raise
            notice(f"Some replies hold a program that was not found before, but it cannot be run. {error}")
            return error
        return feed and as_programs_see(feed, self._info.settings)

    @cached_property
    def _sandbox(self) -> Sandbox:
        return self._stack.enter_context(open_sandbox(self._backend, repeatable=True))
