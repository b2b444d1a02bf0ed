"""The local back end: the worker as a child process, whose forks the kernel confines."""

import contextlib
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gtfsbench.errors import HarnessError
from gtfsbench.execute.worker import LIBRARIES, Settings
from gtfsbench.locations import bundled


class LocalProcess:
    """The input and output of a worker that is a child of this process."""

    def __init__(self, settings: Settings, feeds: Path) -> None:
        if not hasattr(os, "fork"):
            raise HarnessError("On Windows, programs run only in Docker. Start Docker Desktop, or work inside WSL.")
        argument = json.dumps({**settings._asdict(), "feeds": str(feeds), "libraries": _library_folders()})
        environment = {"PYTHONPATH": str(bundled("sandbox")), "PYTHONHASHSEED": "0", "MALLOC_ARENA_MAX": "2"}
        # Some interpreters cannot start without these. The worker clears its environment once it has.
        environment |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-P", "-X", "utf8", "-m", "worker", argument],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            cwd=feeds,
            env=environment,
            start_new_session=True,  # so that Ctrl-C in the terminal does not reach it
        )

    def write(self, data: bytes) -> None:
        assert self._process.stdin
        rest = memoryview(data)
        while rest:
            rest = rest[self._process.stdin.write(rest) :]

    def read(self) -> Iterator[bytes]:
        assert self._process.stdout
        with self._process.stdout as output:
            while chunk := output.read(1 << 16):
                yield chunk

    def end(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.05)  # let it end its forks, since only Linux kills them along with it
        self._process.kill()
        self._process.wait()


def _library_folders() -> list[str]:
    """Return the folders of installed packages. The rest of `sys.path` may be the user's own work."""
    specs = (importlib.util.find_spec(name.replace("-", "_")) for name in LIBRARIES)
    homes = {Path(spec.origin).parent.parent for spec in specs if spec and spec.origin}
    folders = (Path(entry).absolute() for entry in sys.path)
    return [str(folder) for folder in folders if folder in homes or folder.name in ("site-packages", "dist-packages")]
