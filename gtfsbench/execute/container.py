"""The Docker back end: the worker in a container that ends, and is removed, when its input closes."""

import json
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.types import LogConfig, Mount
from docker.utils.socket import frames_iter

from gtfsbench.errors import HarnessError
from gtfsbench.execute.engine import LABEL, engine_errors, engine_info
from gtfsbench.execute.worker import MountError, Settings

MOUNT_LABEL = f"{LABEL}.mount"


def container_options(client: APIClient, settings: Settings, feeds: Path) -> dict[str, Any]:
    """Return every setting of a worker's container but its image."""
    # The supervisor's libraries and tables count too. A program meets its own, lower limit first.
    memory = f"{2 * settings.megabytes + 1024}m"
    has_selinux = any("selinux" in option for option in engine_info(client).get("SecurityOptions") or ())
    return {
        "command": [json.dumps({**settings._asdict(), "feeds": "/feeds", "libraries": ["/opt/libraries"]})],
        "user": "65534:65534",
        "stdin_open": True,
        "network_disabled": True,  # an empty network namespace, which the engine need not spend time setting up
        "labels": {LABEL: "worker", MOUNT_LABEL: str(feeds)},
        "use_config_proxy": False,  # a proxy's address can hold a password
        "host_config": client.create_host_config(
            auto_remove=True,
            network_mode="none",
            ipc_mode="none",
            read_only=True,
            mounts=[Mount("/feeds", str(feeds), type="bind", read_only=True)],
            cap_drop=["ALL"],
            # SELinux would deny the container every feed, since a hard link keeps the label that it has in the cache.
            security_opt=["no-new-privileges", *(["label=disable"] if has_selinux else [])],
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=64,
            log_config=LogConfig(type="none"),  # or the engine would write every result to disk
            runtime=os.environ.get("GTFSBENCH_RUNTIME") or None,
        ),
    }


@contextmanager
def _start_errors(feeds: Path) -> Iterator[None]:
    try:
        with engine_errors("The sandbox's container did not start"):
            yield
    except HarnessError as error:
        if re.search(r"mounts denied|bind source path|mount source path|invalid mount", str(error), re.IGNORECASE):
            raise MountError(
                f"{error}. The engine cannot mount {feeds}. Set GTFSBENCH_CACHE to a folder that it can (in Docker"
                " Desktop, one under Settings, Resources, File sharing), or use --sandbox local."
            ) from None
        raise HarnessError(f"{error}. To do without Docker, use --sandbox local.") from None


class Container:
    """The input and output of a worker that runs in a container."""

    def __init__(self, client: APIClient, image: str, settings: Settings, feeds: Path) -> None:
        self._client = client
        with _start_errors(feeds):
            self._id = client.create_container(image, **container_options(client, settings, feeds))["Id"]
            try:
                self._stream: Any = client.attach_socket(self._id, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                # The SDK gives a socket, a named pipe or a file around a socket, by the kind of connection.
                self._socket = getattr(self._stream, "_sock", self._stream)
                client.start(self._id)
            except BaseException:
                self._remove()
                raise

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self) -> Iterator[bytes]:
        for _, chunk in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
            yield chunk

    def end(self) -> None:
        self._remove()
        with suppress(OSError, AttributeError, NotImplementedError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _remove(self) -> None:
        # Both fail if the container is gone already, or the engine is.
        with suppress(OSError):
            self._client.remove_container(self._id, force=True)
        with suppress(OSError):
            self._client.wait(self._id, timeout=10, condition="removed")
