"""Time `gtfsbench run` against a scripted endpoint, beside a bare SDK loop, lm-eval and Inspect in the same run.

    python benchmarks/harness.py [--peers DIR] [--repeats N] [--long]

Each asks 975 questions, 64 at a time, of a server on loopback that answers in 200 ms. Every figure is that of a whole
process with a cold reply cache, and the median of the repeats. `--peers` adds lm-eval and Inspect, each installed in a
virtual environment under DIR if it is not there yet. `--long` checks a run of 80,000 questions instead.
The exit status is 1 if a target is missed.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from scripted import Response, ScriptedServer  # noqa: E402

QUESTIONS, AT_ONCE, DELAY = 975, 64, 0.2
PEERS = {"lm-eval": ["lm-eval[api]==0.4.13"], "inspect": ["inspect-ai==0.3.298", "openai"]}

BARE_LOOP = """
import asyncio, json, sys
from openai import AsyncOpenAI

async def main():
    client, gate = AsyncOpenAI(), asyncio.Semaphore(int(sys.argv[2]))
    async def ask(row):
        async with gate:
            messages = [{"role": "user", "content": f"{row['question']}\\n{row['options']}"}]
            reply = await client.chat.completions.create(model="scripted", messages=messages, temperature=0)
        return reply.choices[0].message.content.endswith(row["answer"])
    marks = await asyncio.gather(*(ask(json.loads(line)) for line in open(sys.argv[1])))
    print("accuracy", sum(marks) / len(marks))

asyncio.run(main())
"""
INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice

def sample(row):
    return Sample(id=row["id"], input=row["question"], choices=list(row["options"].values()), target=row["answer"])

task = Task(dataset=json_dataset(sys.argv[1], sample), solver=multiple_choice(), scorer=choice())
(log,) = eval(
    task, model="openai/scripted", model_args={"responses_api": False}, max_connections=int(sys.argv[2]), display="none"
)
print("accuracy", log.results.scores[0].metrics["accuracy"].value)
"""
LM_EVAL_TASK = {
    "task": "scripted",
    "dataset_path": "json",
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "{{question}}\n{{options}}",
    "doc_to_target": "ANSWER: {{answer}}",
    "generation_kwargs": {"until": ["\n"], "do_sample": False},
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}


class Figures(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


class Bench:
    """A server that always picks B, and a file of questions of which a fifth have that answer."""

    def __init__(self, folder: Path, count: int, delay: float) -> None:
        self.count, self.questions = count, folder / f"questions-{count}.jsonl"
        self.asked = []
        self.server = ScriptedServer(lambda body: self.asked.append(None) or Response("ANSWER: B", delay=delay))
        self.server.requests = self.server.calls = deque(maxlen=0)  # a child's peak memory starts at its parent's
        with self.questions.open("w", encoding="utf-8") as file:
            for n in range(count):
                text = f"Trip {n} leaves the depot and calls at each stop of its route in turn. " * 6
                options = {label: f"Stop {n + at}" for at, label in enumerate("ABCDE")}
                row = {"id": f"q{n}", "question": f"{text}Which is last?", "options": options, "answer": "ABCDE"[n % 5]}
                print(json.dumps(row), file=file)

    def ours(self) -> list[str]:
        options = ["--model", "scripted", "--concurrency", AT_ONCE, "--set", self.questions, "--out", "run", "--json"]
        return [sys.executable, "-m", "gtfsbench", "run", "--mode", "mcq", *options]

    def measure(self, command: list, folder: Path, *, requests: int) -> Figures:
        """Run `command` in `folder`, and check that it asked that many questions and found the right score."""
        folder.mkdir(exist_ok=True)
        self.asked.clear()
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        env |= {"OPENAI_BASE_URL": self.server.url, "OPENAI_API_KEY": "none", "HF_HUB_OFFLINE": "1"}
        env |= {"https_proxy": self.server.url}  # refuses at once, so that nobody's time includes a download
        env |= dict.fromkeys(("GTFSBENCH_CACHE", "HF_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(folder / "cache"))
        with (folder / "log").open("w+", encoding="utf-8") as log:
            started = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            log.seek(0)
            output = log.read()
        words = output.translate(str.maketrans('|,":', "    ")).split()
        score = next((words[at : at + 3] for at, word in enumerate(words) if word in ("accuracy", "exact_match")), [])
        if status or len(self.asked) != requests or not {"0.2", "0.2000"} & set(score):
            sys.exit(f"{output[-3000:]}\n{folder.name}: {len(self.asked)} requests, not {requests}, or a wrong score")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Figures(seconds, usage.ru_utime + usage.ru_stime, peak)


def peer_python(peers: Path, name: str) -> Path:
    python = peers.resolve() / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", peers / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--compile", *PEERS[name]], check=True)
    return python


def lm_eval_command(python: Path, bench: Bench) -> list:
    task = bench.questions.with_name("task.yaml")
    source = {"dataset_kwargs": {"data_files": {"test": str(bench.questions)}}}
    task.write_text(json.dumps(LM_EVAL_TASK | source), encoding="utf-8")
    model = f"model=scripted,base_url={bench.server.url}/chat/completions,num_concurrent={AT_ONCE}"
    options = ["--model", "local-chat-completions", "--model_args", model, "--apply_chat_template"]
    return [python, "-m", "lm_eval", "run", "--tasks", task, *options, "--log_samples", "--output_path", "out"]


def show(name: str, figures: Figures) -> None:
    print(
        f"{name:24}{figures.seconds:7.2f} s{figures.cpu_seconds:7.2f} s of CPU{figures.megabytes:6.0f} MB", flush=True
    )


def race(folder: Path, peers: Path | None, repeats: int) -> dict[str, bool]:
    bench = Bench(folder, QUESTIONS, DELAY)
    commands = {"gtfsbench": bench.ours(), "bare loop": [sys.executable, "-c", BARE_LOOP, bench.questions, AT_ONCE]}
    if peers:
        commands["lm-eval"] = lm_eval_command(peer_python(peers, "lm-eval"), bench)
        commands["Inspect"] = [peer_python(peers, "inspect"), "-c", INSPECT, bench.questions, AT_ONCE]
    runs = {name: [] for name in commands}
    with bench.server:
        for repeat in range(repeats):  # in turns, so that a busy spell slows them all
            for name, command in commands.items():
                runs[name].append(bench.measure(command, folder / f"{name} {repeat}", requests=QUESTIONS))
    medians = {name: Figures(*map(statistics.median, zip(*each, strict=True))) for name, each in runs.items()}
    for name, figures in medians.items():
        show(name, figures)
    ratio = {name: figures.seconds / medians["gtfsbench"].seconds for name, figures in medians.items()}
    slower = 1 / ratio["bare loop"]
    targets = {f"{slower:.2f} times the bare loop's time (at most 1.1)": slower <= 1.1}
    for name, least in (("lm-eval", 2.5), ("Inspect", 4)) if peers else ():
        targets[f"{ratio[name]:.1f} times as fast as {name} (at least {least})"] = ratio[name] >= least
    return targets


def long_run(folder: Path, count: int) -> dict[str, bool]:
    """The server answers at once, so that the harness's own time is all there is."""
    figures = {}
    for size in (count // 8, count):
        bench = Bench(folder, size, 0)
        with bench.server:
            figures[size] = bench.measure(bench.ours(), folder / str(size), requests=size)
            show(f"{size:,} questions", figures[size])
            resumed = bench.measure(bench.ours(), folder / str(size), requests=0)
            show("  resumed when finished", resumed)
    growth = figures[count].seconds / figures[count // 8].seconds
    peak = max(figures[count].megabytes, resumed.megabytes)
    return {
        f"8 times the questions take {growth:.1f} times as long (at most 9)": growth <= 9,
        f"{peak:.0f} MB at the peak (under 500)": peak < 500,
        f"resuming takes {resumed.seconds:.1f} s (under 10)": resumed.seconds < 10,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path, metavar="DIR")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--long", type=int, nargs="?", const=80_000, metavar="QUESTIONS", help="a multiple of 40")
    arguments = parser.parse_args()
    compileall.compile_dir(ROOT / "gtfsbench", quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        targets = (
            long_run(folder, arguments.long) if arguments.long else race(folder, arguments.peers, arguments.repeats)
        )
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
