"""`python -m worker SETTINGS`: serve one language on standard input and output until the input ends."""

import json
import os
import sys
from pathlib import Path

from worker.protocol import PROBE, Runner, Settings
from worker.supervisor import Supervisor

settings = Settings(**json.loads(sys.argv[1]))
sys.path += settings.libraries

# Every program would fail on a feed that cannot be read, and that must not look like the program's fault.
try:
    Path(settings.feeds, PROBE).read_bytes()
except OSError as error:
    sys.exit(
        f"it cannot read the cache ({error.strerror}). Set GTFSBENCH_CACHE to a folder on a local disk that the Docker"
        " engine can share, or use --sandbox local"
    )

# Arrow's own allocator ignores the memory limit, and a pool of threads does not survive a fork.
os.environ.clear()
os.environ.update(ARROW_DEFAULT_MEMORY_POOL="system", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", TZ="UTC")
os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"

runner: Runner
if settings.language == "sql":
    from worker.sql import SqlRunner

    runner = SqlRunner(settings)
else:
    from worker.python import PythonRunner

    runner = PythonRunner(settings)
Supervisor(runner, settings).serve()
