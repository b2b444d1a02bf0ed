"""Runs with failures to annotate, written without a model."""

from gtfsbench.models.exchange import Reply, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.runs.folder import Run, locked, write_info, writing
from gtfsbench.runs.records import RunInfo, Settings
from gtfsbench.runs.results import graded
from gtfsbench.sets.question import Question


def answered(id, reply="Answer: 5", *, question="How many?", answer=4, finish="stop", repeat=1, **fields):
    attempt = Attempt(request=Request(messages=()), reply=Reply(text=reply, finish=finish))
    return graded(
        "zs", Question(id=id, question=question, answer=answer, **fields), Solution(attempts=[attempt]), repeat
    )


def run_of(path, *results, **settings):
    """Adds to the run, if there is one."""
    settings = Settings(**{"mode": "zs", "set": "own", "model": "m"} | settings)
    with locked(path):
        write_info(path, RunInfo(version="0", created="", settings=settings, fingerprints={}, planned=len(results)))
        with writing(path) as writer:
            for result in results:
                writer.add(result)
    return Run(path)


def say(annotator, result, kind="label", **changes):
    annotator.save([annotator.changed(result, kind, **changes)])
