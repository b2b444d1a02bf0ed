"""Time the default embedded model with `guided`, beside the first release's model with `assisted`, in the same run.

    python benchmarks/embedded.py [--before CHECKOUT] [--model SOURCE] [--baseline SOURCE] [--questions N]

`--before` runs the baseline on the code in that folder, such as the first release, whose prompt was shorter.
It starts from an empty cache, so each model is converted and reads its prompt's shared part. Downloads are not timed.
It takes about ten minutes on two cores. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from gtfsbench.models.local.llama import DEFAULT_MODEL
from gtfsbench.models.local.weights import model_folder

ROOT = Path(__file__).resolve().parent.parent
BASELINE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WARM_RATIO, DEMO_RATIO, MOST_MEGABYTES = 4, 2, 4000
CONVERT = "import sys; from gtfsbench.models.local.llama import LlamaModel; LlamaModel(sys.argv[1]).fingerprint()"
# Several calls fit each, so the model has to choose. Where only one does, `guided` does not run the model at all.
CHOICES = (
    "Which bus comes first at Central Station after 9am on Monday?",
    "How many are there from Library on Sunday?",
    "On Monday nothing leaves Library before what time?",
    "How many are there from Hillcrest on Saturday?",
)


class System(NamedTuple):
    model: str
    recipe: str
    code: Path


class Process(NamedTuple):
    seconds: float
    megabytes: float


def measure(folder: Path, *arguments: object, code: Path = ROOT) -> Process:
    """Run Python on the package in `code`, with the cache in `folder`."""
    with (folder / "log").open("w+", encoding="utf-8") as log:
        started = time.perf_counter()
        env = os.environ | {"GTFSBENCH_CACHE": str(folder / "cache")}
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=code, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read()[-3000:])
    return Process(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def run(folder: Path, system: System, *options: object) -> tuple[Process, list[dict]]:
    """A run on the demo feed, and its results."""
    out = tempfile.mkdtemp(dir=folder)
    options += ("--model", f"local:{system.model}", "--recipe", system.recipe, "--sandbox", "local", "--out", out)
    process = measure(folder, "-m", "gtfsbench", "run", "--mode", "ps", *options, code=system.code)
    return process, [json.loads(line) for line in Path(out, "results.jsonl").read_text("utf-8").splitlines()]


def demo(folder: Path, system: System, questions: int) -> Process:
    """The run of `make demo`, which declines a question that no call fits rather than spend minutes on it."""
    without = ("--without", "fallback") if system.recipe == "guided" else ()
    process, results = run(folder, system, "--limit", questions, *without)
    right = sum(result["outcome"] == "correct" for result in results)
    print(f"{system.model}, {system.recipe}: the demo takes {process.seconds:.1f} s, with {right} of {questions} right")
    return process


def warm(folder: Path, system: System) -> tuple[Process, float]:
    """A run of `CHOICES`, and the median seconds of the model's first reply to each after the first."""
    questions = folder / "choices.jsonl"
    questions.write_text("\n".join(json.dumps({"question": text, "answer": 0}) for text in CHOICES), "utf-8")
    process, results = run(folder, system, "--set", questions, "--no-cache")
    times = [result["attempts"][0]["reply"].get("seconds", 0) for result in results[1:]]
    if not all(times):
        sys.exit("The model had no choice to make for one of CHOICES. Replace that question.")
    print(f"{system.model}, {system.recipe}: a warm question takes {statistics.median(times):.2f} s")
    return process, statistics.median(times)


def saved_prefixes(folder: Path) -> dict[Path, int]:
    """A state that is computed again is saved as a new file, with a new inode."""
    return {path: path.stat().st_ino for path in folder.glob("cache/models/prefixes/*.state")}


def two_asks(folder: Path, model: str) -> tuple[list[Process], bool]:
    """Two `ask` commands with no prefix on disk, and whether the second used the one that the first saved."""
    for path in saved_prefixes(folder):
        path.unlink()
    processes, saved = [], []
    for question in CHOICES[:2]:
        options = ("--model", f"local:{model}", "--sandbox", "local")
        processes.append(measure(folder, "-m", "gtfsbench", "ask", question, *options))
        saved.append(saved_prefixes(folder))
    print(f"ask: {processes[0].seconds:.1f} s for the first command, {processes[1].seconds:.1f} s for the second")
    return processes, bool(saved[0]) and saved[0] == saved[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--before", type=Path, default=ROOT)
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a hub repository or a folder, in safetensors")
    parser.add_argument("--baseline", default=BASELINE, help="likewise")
    parser.add_argument("--questions", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, conversions = Path(name), []
        for model in dict.fromkeys((options.model, options.baseline)):
            conversions.append(measure(folder, "-c", CONVERT, model_folder(model, "local")))
            print(f"{model}: converted in {conversions[-1].seconds:.1f} s and {conversions[-1].megabytes:.0f} MB")
        measure(folder, "-m", "gtfsbench", "feed", "info")  # so that neither run loads the demo feed
        systems = (System(options.model, "guided", ROOT), System(options.baseline, "assisted", options.before))
        ours, before = (demo(folder, system, options.questions) for system in systems)
        (choosing, seconds), (_, seconds_before) = (warm(folder, system) for system in systems)
        asks, reused = two_asks(folder, options.model)
    peak = max(process.megabytes for process in (conversions[0], ours, choosing, *asks))
    targets = {
        f"A warm question is {seconds_before / seconds:.1f} times as fast": seconds_before / seconds >= WARM_RATIO,
        f"The demo is {before.seconds / ours.seconds:.1f} times as fast": before.seconds / ours.seconds >= DEMO_RATIO,
        "A second ask does not read the prefix again": reused,
        f"Peak memory is {peak:.0f} MB": peak < MOST_MEGABYTES,
    }
    for text, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {text}")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
