"""Remove the sandbox's containers and images from Docker, except those that a running command uses."""

import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from gtfsbench.execute.container import MOUNT_LABEL
from gtfsbench.execute.engine import LABEL

_STARTING = 60  # seconds that a live client may take between creating a container and starting it


def remove_strays(client: APIClient) -> list[str]:
    """Remove the containers whose client has exited, and return their ids."""
    removed = []
    for container in client.containers(all=True, filters={"label": f"{LABEL}=worker"}):
        if _is_stray(container):
            try:
                client.remove_container(container["Id"], force=True)
            except APIError as error:
                if error.status_code not in (404, 409):  # Docker has removed it, or is doing so
                    raise
            else:
                removed.append(container["Id"][:12])
    return removed


def _is_stray(container: dict[str, Any]) -> bool:
    if container["State"] != "running" and time.time() - container["Created"] > _STARTING:
        return True
    try:
        Path(container["Labels"].get(MOUNT_LABEL, "/")).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)  # another user's folder cannot be seen, but is not gone
    return False


def remove_images(client: APIClient, keep: Collection[str]) -> tuple[list[str], list[str]]:
    """Remove our images except `keep`. Return those that were removed, and those that are in use."""
    removed, in_use = [], []
    for kind in ("sandbox", "libraries", "step"):  # each is built on the next
        for image in client.images(filters={"label": f"{LABEL}={kind}"}):
            tags = [tag for tag in image["RepoTags"] or () if not tag.startswith("<none>")]
            # A user's own image inherits our label, but not our names.
            ours = [tag for tag in tags if tag.startswith(f"gtfsbench-{kind}:") and tag not in keep]
            for name in ours if tags else [image["Id"].removeprefix("sha256:")[:12]]:
                try:
                    client.remove_image(name)
                except NotFound:
                    continue
                except APIError as error:
                    if error.status_code != 409:
                        raise
                    in_use.append(name)
                else:
                    removed.append(name)
    return removed, in_use
