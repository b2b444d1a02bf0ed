"""Score the embedded model on the questions that were written apart from its training data.

    python benchmarks/accuracy.py development|test FOLDER... --out DIR [--model embedded:DIR] [--sandbox local]

Each file in `questions/embedded/development` or `test` is named after its feed, whose zip must be in one of the
folders. The script makes one run for each feed under `--out`, and adds them up. The test questions are for a finished
model only: choose data, settings and thresholds on the development ones. The exit status is 1 if a target is missed.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

from gtfsbench.locations import bundled
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result

LEAST_RIGHT, MOST_WRONG_UNWARNED, MOST_RIGHT_WARNED = 0.85, 0.04, 0.15


def results_of(questions: Path, options: argparse.Namespace) -> list[Result]:
    """Run one file of questions on its feed, or finish an earlier run of it."""
    feeds = [path for folder in options.folders for path in folder.glob(f"{questions.stem}.zip")]
    if not feeds:
        sys.exit(f"None of the folders has {questions.stem}.zip.")
    out = options.out / questions.stem
    command = [sys.executable, "-m", "gtfsbench", "run", "--mode", "ps", "--set", questions, "--feed", feeds[0]]
    command += ["--model", options.model, "--sandbox", options.sandbox, "--out", out]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return list(Run(out).results(attempts=False))


def kind_of(result: Result) -> str:
    """Say what the person who asked would have got."""
    if result.outcome == "correct":
        return "right, with a warning" if result.warnings and not result.declined else "right"
    if result.declined or result.outcome != "wrong":
        return "no answer"
    return "wrong, with a warning" if result.warnings else "wrong, with no warning"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("split", choices=("development", "test"))
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="embedded")
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    files = sorted(bundled("questions", "embedded", options.split).glob("*.jsonl"))
    results = [result for file in files for result in results_of(file, options)]

    for group_of in (lambda result: result.id.partition("/")[0], lambda result: result.category):
        right = Counter(group_of(result) for result in results if result.outcome == "correct")
        print(", ".join(f"{name} {right[name]}/{total}" for name, total in Counter(map(group_of, results)).items()))
    kinds = Counter(map(kind_of, results))
    print(", ".join(f"{kind}: {count}" for kind, count in sorted(kinds.items())))
    warned, unwarned = kinds["right, with a warning"], kinds["wrong, with no warning"]
    correct, total = kinds["right"] + warned, len(results)
    targets = {
        f"{correct} of {total} are right": correct >= LEAST_RIGHT * total,
        f"{unwarned} of {total} are wrong with no warning": unwarned <= MOST_WRONG_UNWARNED * total,
        f"{warned} of the {correct} right ones have a warning": warned <= MOST_RIGHT_WARNED * correct,
    }
    for text, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {text}")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
