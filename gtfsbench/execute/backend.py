"""Choose between Docker and a local process."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gtfsbench.errors import CacheError, GtfsbenchError, HarnessError, InputError
from gtfsbench.execute.engine import connect
from gtfsbench.execute.local import LocalProcess
from gtfsbench.execute.worker import Channel, Settings
from gtfsbench.locations import cache_dir, cache_errors
from gtfsbench.terminal import notice

Start = Callable[[Settings, Path], Channel]
_RETRY_BUILD_AFTER = 24 * 3600  # seconds


def choose_backend(wanted: str) -> tuple[str, Start]:
    """Return the back end's name and a function that starts a worker. `auto` gives a notice if Docker fails."""
    if wanted != "local":
        try:
            return "docker", _docker(insist=wanted == "docker")
        except (InputError, CacheError):
            raise
        except GtfsbenchError as error:
            if wanted == "docker":
                raise HarnessError(f"{error}. To do without Docker, use --sandbox local.") from None
            notice(f"{error}. Programs run in the local sandbox instead.")
    return "local", LocalProcess


def _docker(*, insist: bool) -> Start:
    client = connect()
    from gtfsbench.execute.container import Container
    from gtfsbench.execute.image import current_tags, find_image, has_image

    # Without a registry, a build can take a long time to fail, so it is not retried at every command.
    failed = cache_dir("sandboxes") / "build-failed"
    lately = failed.exists() and time.time() - failed.stat().st_mtime < _RETRY_BUILD_AFTER
    if lately and not (insist or os.environ.get("GTFSBENCH_IMAGE") or has_image(client, current_tags().libraries)):
        raise HarnessError("The sandbox's image could not be built earlier (to try again: gtfsbench sandbox build)")
    try:
        image = find_image(client)
    except GtfsbenchError as error:
        if not isinstance(error, InputError):
            with cache_errors():
                failed.touch()
        raise
    return partial(Container, client, image)
