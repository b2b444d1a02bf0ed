"""Small programs that try each thing that programs must not do, with RestrictedPython switched off.

They touch only a temporary folder, two copies of the demo feed, one variable and a loopback listener, all made here.
"""

import dataclasses
import os
import secrets
import select
import shutil
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gtfsbench.errors import GtfsbenchError
from gtfsbench.execute.program import Execution, Language, Program
from gtfsbench.execute.sandbox import Sandbox, open_sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import load_feed

_VARIABLE = "GTFSBENCH_CHECK"
# Each protection, with a program that the sandbox must refuse. `folder`, `port` and `other_feed` are set for it.
_FORBIDDEN_SQL = {
    "SQL reads no files": "FROM read_text(getvariable('folder') || '/secret')",
    "SQL writes no files": "COPY (SELECT 1) TO (getvariable('folder') || '/from-sql')",
    "SQL cannot change the feed": "DELETE FROM stops",
    "SQL leaves no state": "ATTACH ':memory:' AS kept",
}
_FORBIDDEN_PYTHON = {
    "Python reads no other files": "open(folder + '/secret').read()",
    "Python reads no other feed's files": "open(other_feed[0][0] + '/stops.txt').read()",
    "Python cannot change its feed's files": "open('stops.txt', 'a').write('x')",
    "Python adds no file to its feed": "open('new.txt', 'w').name",
    "Python writes no files": "open(folder + '/from-python', 'w').write('x')",
    "Python cannot change the feed": "open(sql('FROM duckdb_databases()').path.dropna().iloc[0], 'r+b').name",
    "Python opens no connections": "import socket\nstr(socket.create_connection(('127.0.0.1', port), timeout=2))",
    "Python signals no processes": "import os\nresult = os.kill(os.getppid(), 0)",
}


class Check(NamedTuple):
    protection: str
    holds: bool
    seen: str  # what happened when a program tried


def check_sandbox(backend: str) -> tuple[str, list[Check]]:
    """Run every check. Return the back end that was used, and the results."""
    demo, secret = load_feed(), secrets.token_hex()
    os.environ[_VARIABLE] = secret
    try:
        with tempfile.TemporaryDirectory() as name, open_sandbox(backend, restricted=False) as sandbox:
            folder = Path(name)
            feed, other = (_copy(demo, folder / name) for name in ("feed", "other"))
            (folder / "secret").write_text(secret, encoding="ascii")
            sandbox.warm("python", feed)
            probes = _Probes(sandbox, feed, other, folder, secret)
            checks = list(probes.sql())
            try:
                checks += probes.python()
            except GtfsbenchError as error:
                checks.append(Check("Python runs", False, str(error)))
            return sandbox.backend, checks
    finally:
        del os.environ[_VARIABLE]


def _copy(feed: LoadedFeed, folder: Path) -> LoadedFeed:
    return dataclasses.replace(feed, database=shutil.copytree(feed.database.parent, folder) / feed.database.name)


@dataclasses.dataclass
class _Probes:
    sandbox: Sandbox
    feed: LoadedFeed
    other: LoadedFeed
    folder: Path
    secret: str

    def run(self, language: Language, text: str, timeout: float = 30, **variables: object) -> Execution:
        variables["folder"] = str(self.folder)
        program = Program(language=language, text=text)
        return self.sandbox.run(program, feed=self.feed, variables=variables, timeout=timeout, max_rows=100)

    def refusals(self, language: Language, programs: dict[str, str], **variables: object) -> Iterator[Check]:
        """Check that the sandbox itself stops each program, and that no file changes and no connection arrives."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            for protection, text in programs.items():
                before = self._file_sizes()
                tried = self.run(language, text, timeout=30, port=listener.getsockname()[1], **variables)
                # In a container, our files are not refused but simply do not exist.
                stopped = tried.status == "blocked" or "FileNotFoundError" in (tried.error or "")
                harmless = self._file_sizes() == before and not select.select([listener], [], [], 0)[0]
                yield _check(protection, stopped and harmless, tried)

    def _file_sizes(self) -> dict[Path, int]:
        return {path: path.stat().st_size for path in self.folder.rglob("*")}

    def sql(self) -> Iterator[Check]:
        tried = self.run("sql", "SELECT count(*) > 0 FROM stops")
        yield _check("SQL runs", tried.rows == [[True]], tried)
        yield from self.refusals("sql", _FORBIDDEN_SQL)
        tried = self.run("sql", "SELECT count(*) FROM range(100_000_000_000) t(n) WHERE n % 7 = 3", timeout=0.2)
        yield _check("SQL is stopped at its timeout", tried.status == "timeout", tried)

    def python(self) -> Iterator[Check]:
        tried = self.run("python", "result = len(feed.stops) > 0")
        yield _check("Python runs", tried.rows == [[True]], tried)
        published = (self.feed.files / "stops.txt").read_bytes()
        tried = self.run("python", "result = open('stops.txt', 'rb').read()")
        yield _check("Python reads its feed's files", tried.rows == [[published.decode()]], tried)
        where = self.sandbox.run(Program(language="python", text="import os\nos.getcwd()"), feed=self.other)
        yield from self.refusals("python", _FORBIDDEN_PYTHON, other_feed=where.rows)
        tried = self.run("python", "import os\nresult = os.fork() or os._exit(0)")
        yield _check("Python starts no processes", "[Errno " in (tried.error or ""), tried)
        tried = self.run("python", "import os\nresult = dict(os.environ)")
        yield _check("Python sees no environment", tried.status == "ok" and self.secret not in str(tried.rows), tried)
        first = self.run("python", "pd.kept = 1\nfeed.stops['kept'] = 1\nresult = pd.kept")
        tried = self.run("python", "result = hasattr(pd, 'kept') or 'kept' in feed.stops")
        yield _check("Python leaves no state", first.rows == [[1]] and tried.rows == [[False]], tried)
        tried = self.run("python", "import time\ntime.sleep(5)\nresult = 1", timeout=0.2)
        yield _check("Python is stopped at its timeout", tried.status == "timeout", tried)
        # The memory is asked for but never touched, so this costs nothing even where there is no limit.
        tried = self.run("python", "result = len(np.empty(size, 'uint8'))", size=(self.sandbox.megabytes + 256) << 20)
        yield _check("Python is stopped at its memory limit", tried.status == "memory", tried)
        tried = self.run("python", "print('x' * 5_000_000)\nresult = ['y' * 50_000] * 100")
        yield _check("Output is bounded", tried.truncated and len(tried.model_dump_json()) < 2_000_000, tried)


def _check(protection: str, holds: bool, tried: Execution) -> Check:
    seen = f"{tried.status}: {tried.error.splitlines()[0]}" if tried.error else "the program ran"
    return Check(protection, holds, seen)
