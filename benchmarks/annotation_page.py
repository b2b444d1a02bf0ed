"""Compare the time that Chromium takes to open an annotation page of 1,000 failures and the report of the same run.

python benchmarks/annotation_page.py
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

COMMANDS = (
    "run --mode zs --model baseline:constant=nowhere --limit 1000 --budget 100000 --sandbox local --out run",
    "annotate run --author first --export labels.html",
    "report run --html report.html",
)
READY = {"labels.html": "#failure h1", "report.html": ".question"}


def main() -> None:
    """Print the median of five openings of each page, and their ratio."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        for command in COMMANDS:
            arguments = [sys.executable, "-m", "gtfsbench", *command.split()]
            subprocess.run(arguments, cwd=folder, check=True, stdout=sys.stderr)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        seconds: dict[str, list[float]] = {name: [] for name in READY}
        for name in [*READY] * 5:
            page, start = browser.new_page(), time.perf_counter()
            page.goto(Path(folder, name).as_uri())
            page.wait_for_selector(READY[name], state="attached")
            seconds[name].append(time.perf_counter() - start)
            page.close()
        for name, times in seconds.items():
            print(f"{name}: {median(times):.2f} s, {Path(folder, name).stat().st_size / 1e6:.2f} MB")
    print(f"Ratio: {median(seconds['labels.html']) / median(seconds['report.html']):.2f}")


if __name__ == "__main__":
    main()
