"""STBench's tasks: their files, the form of their answers, and their known faults."""

from typing import Literal

from gtfsbench.errors import InputError
from gtfsbench.locations import question_data
from gtfsbench.record import Record

DIMENSIONS = {
    "knowledge_comprehension": "Knowledge comprehension",
    "spatiotemporal_reasoning": "Spatio-temporal reasoning",
    "accurate_calculation": "Accurate computation",
    "downstream_applications": "Downstream applications",
    "semantic_reasoning": "Semantic reasoning",
}
# The authors set no threshold for a prediction. These only decide which ones are listed as `correct`.
NEAR_METRES = 100
NEAR_MAE = 10


class Task(Record):
    """One entry of `questions/stbench.toml`. It has one of `labels`, `words` and `predicts`."""

    folder: str
    key: str  # the name of its example and training files
    labels: tuple[str, ...] = ()  # the numbers of its options
    words: tuple[str, ...] = ()  # the words that answer it
    predicts: Literal["point", "series"] | None = None
    files: tuple[str, ...] = ()  # by default, one named `key`
    opens: str = ""  # the text after which its options are listed
    noun: str = ""  # where no options are listed, the question numbers things of this name
    extras: tuple[str, ...] = ()  # which of the folders `icl`, `cot` and `sft` have files for it
    computable: bool = False
    untried: bool = False  # its reader follows the paper and the authors' scorer, and never saw the file
    caveat: str = ""
    tied: dict[str, tuple[int, ...]] = {}  # by file, the lines that have a second right option

    def paths(self) -> list[str]:
        """List the task's question files in the authors' repository."""
        return [f"datasets/basic/{self.folder}/{name}.jsonl" for name in self.files or (self.key,)]


TASKS = {name: Task(**fields) for name, fields in question_data("stbench.toml").items()}


def task_names(given: str | None) -> list[str]:
    """Return the tasks that are named with commas between them, in capitals. The default is every task."""
    names = [name.strip().upper() for name in given.split(",")] if given else list(TASKS)
    if unknown := [name for name in names if name not in TASKS]:
        raise InputError(f"STBench has no task '{unknown[0]}'. Its tasks are: {', '.join(TASKS)}.")
    return list(dict.fromkeys(names))
