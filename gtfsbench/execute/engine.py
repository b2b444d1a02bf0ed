"""Find the Docker engine. The SDK is slow to import, so it is not imported on a machine that has no engine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import HarnessError

if TYPE_CHECKING:
    from docker import APIClient

LABEL = "org.gtfsbench"


def connect() -> "APIClient":
    """Connect to the engine that DOCKER_HOST or the current context names, or else to one in a usual place."""
    environment = dict(os.environ)
    host = environment.get("DOCKER_HOST")
    if host and host.startswith("unix://") and not _exists(Path(host.removeprefix("unix://"))):
        raise HarnessError(f"No Docker engine is running at {host}")
    if not host and os.name == "posix" and not _uses_context():
        host = next((f"unix://{path}" for path in _usual_sockets() if _exists(path)), None)
        if host is None:
            raise HarnessError("No Docker engine is running")
        environment["DOCKER_HOST"] = host

    import docker

    with engine_errors(f"The Docker engine{f' at {host}' if host else ''} cannot be used"):
        client = docker.from_env(environment=environment, timeout=5).api
        system = engine_info(client).get("OSType", "linux")
    if system != "linux":
        raise HarnessError(f"The Docker engine runs {system} containers, and the sandbox needs Linux ones")
    client.timeout = 120
    return client


@cache
def engine_info(client: "APIClient") -> dict[str, Any]:
    """Return what the engine says about itself. It is slow to answer, so it is asked only once."""
    return client.info()


@contextmanager
def engine_errors(what: str) -> Iterator[None]:
    """Turn the SDK's errors into one line that starts with `what`."""
    from docker.errors import APIError, DockerException

    try:
        yield
    except (DockerException, OSError) as error:
        cause: BaseException = error
        while not isinstance(cause, APIError) and cause.__context__:
            cause = cause.__context__
        reason = getattr(cause, "explanation", None) or getattr(cause, "strerror", None) or cause
        raise HarnessError(f"{what}: {str(reason).rstrip('.')}") from None


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:
        return True  # connecting will name the fault


def _uses_context() -> bool:
    configuration = Path(os.environ.get("DOCKER_CONFIG") or "~/.docker").expanduser() / "config.json"
    try:
        return bool(os.environ.get("DOCKER_CONTEXT")) or b'"currentContext"' in configuration.read_bytes()
    except OSError:
        return False


def _usual_sockets() -> Iterator[Path]:
    """Yield the sockets of a system-wide engine, a rootless one and Docker Desktop."""
    yield Path("/var/run/docker.sock")
    if folder := os.environ.get("XDG_RUNTIME_DIR"):
        yield Path(folder, "docker.sock")
    yield Path("~/.docker/run/docker.sock").expanduser()
