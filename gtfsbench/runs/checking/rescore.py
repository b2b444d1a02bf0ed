"""Grade a stored run again, with no model."""

from importlib.metadata import version
from pathlib import Path

from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.modes.attempt import Solution
from gtfsbench.runs.checking.rerun import Rerunner
from gtfsbench.runs.folder import Run, locked, write_info, writing
from gtfsbench.runs.records import Result
from gtfsbench.runs.results import graded


def rescore(
    path: Path, *, rerun: bool = False, feed: str | None = None, sandbox: str = "auto", encoding: str | None = None
) -> list[tuple[str, str, str]]:
    """Append the results that change, so that the earlier ones stay. Return each id with its old and new outcome.

    With `rerun`, each graded program is run again. Otherwise its stored result is graded.
    """
    run = Run(path)
    mode, changes = run.info.settings.mode, list[tuple[str, str, str]]()
    with locked(path), writing(path) as writer, open_sandbox(sandbox, repeatable=True) as opened:
        rerunner = Rerunner(run, opened, feed, encoding=encoding) if rerun and mode == "ps" else None
        for old in run.results():
            new = graded(mode, old.question, _run_again(old, rerunner) if rerunner else old.solution, old.repeat)
            # The altered copies were only tried on programs that were right at the time.
            robust = old.robust
            if robust is not None and new.outcome != old.outcome:
                robust = None if new.outcome == "correct" else False
            new = new.model_copy(update={"cost": old.cost, "cached_cost": old.cached_cost, "robust": robust})
            if new != old:
                writer.add(new)
                changes.append((old.id, old.outcome, new.outcome))
        note = f"Some outcomes were changed by `rescore` in gtfsbench {version('gtfsbench')}."
        if any(before != after for _, before, after in changes) and note not in run.info.notices:
            write_info(path, run.info.model_copy(update={"notices": (*run.info.notices, note)}))
    return changes


def _run_again(result: Result, rerunner: Rerunner) -> Solution:
    attempts = list(result.attempts)
    attempts[result.chosen] = rerunner.executed(result.final, result.question)
    return result.solution.model_copy(update={"attempts": tuple(attempts)})
