"""The sandbox's image: the worker's code on top of an image of the libraries, each tagged by its content."""

import importlib.metadata
import io
import os
import re
import sys
import sysconfig
import tarfile
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from docker import APIClient
from docker.auth import AuthConfig
from docker.credentials import StoreError
from docker.errors import DockerException, NotFound
from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gtfsbench.errors import HarnessError, InputError
from gtfsbench.execute.engine import LABEL, engine_errors
from gtfsbench.execute.worker import LIBRARIES
from gtfsbench.locations import bundled, cache_dir, cache_errors
from gtfsbench.record import digest
from gtfsbench.terminal import notice, progress

DEFAULT_BASE = f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"


class Tags(NamedTuple):
    """The names of the two images. They do not depend on the base image, so an image built on any base is found."""

    libraries: str
    sandbox: str


@cache
def requirements() -> dict[str, str]:
    """Return the installed version of each library that programs may use, and of all their dependencies."""
    versions: dict[str, str] = {}
    waiting = list(LIBRARIES)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name in versions:
            continue
        try:
            metadata = importlib.metadata.metadata(name)
        except importlib.metadata.PackageNotFoundError:
            continue  # other package managers name things differently; pip will find it in the image
        versions[name] = metadata["Version"].partition("+")[0]
        needs = (Requirement(line) for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line)
        waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return dict(sorted(versions.items()))


def requirements_text() -> str:
    return "".join(f"{name}=={version}\n" for name, version in requirements().items())


def current_tags() -> Tags:
    libraries = digest([_text("Dockerfile"), requirements()])[:12]
    worker = digest([libraries, _worker_files()])[:12]
    return Tags(f"gtfsbench-libraries:{libraries}", f"gtfsbench-sandbox:{worker}")


def has_image(client: APIClient, name: str) -> bool:
    with engine_errors(f"The image {name} could not be looked up"):
        try:
            client.inspect_image(name)  # type: ignore[no-untyped-call]
        except NotFound:
            return False
    return True


def find_image(client: APIClient) -> str:
    """Return the image to run, building it first if the engine lacks it."""
    if given := os.environ.get("GTFSBENCH_IMAGE"):
        if not has_image(client, given):
            raise InputError(f"The engine has no image '{given}'. Pull or load it, or unset GTFSBENCH_IMAGE.")
        return given
    tag = current_tags().sandbox
    if has_image(client, tag):
        return tag
    with cache_errors(), FileLock(cache_dir("sandboxes") / "build.lock"):  # another command may be building it
        return tag if has_image(client, tag) else build_image(client)


def build_image(client: APIClient, base: str | None = None, wheels: Path | None = None) -> str:
    """Build the missing images, and return the sandbox's tag. With `base` or `wheels`, always build the libraries."""
    tags = current_tags()
    _drop_broken_logins(client)
    if base or wheels or not has_image(client, tags.libraries):
        base = base or DEFAULT_BASE
        files: dict[str, str | Path] = {"Dockerfile": _text("Dockerfile"), "requirements.txt": requirements_text()}
        files["wheels/.keep"] = ""
        files |= {f"wheels/{wheel.name}": wheel for wheel in (_needed_wheels(wheels) if wheels else ())}
        arguments = {"BASE": base, "PIP_OPTIONS": "--no-index" if wheels else ""}
        with progress(f"Building the sandbox's libraries on {base} (once; a minute or two)"):
            try:
                _build(client, tags.libraries, files, arguments, offline=wheels is not None)
            except HarnessError as error:
                advice = "Without a registry, run: gtfsbench sandbox build --base IMAGE --wheels DIR"
                if wheels:
                    advice = f"Check that the engine has {base}, and that the wheels suit its python3"
                raise HarnessError(f"{error}. {advice}") from None
            finally:
                with suppress(OSError):  # the first stage holds the wheels and a second copy of the libraries
                    client.prune_images({"label": f"{LABEL}=step", "dangling": True})  # type: ignore[no-untyped-call]
    with progress("Adding the worker to the sandbox's image"):
        _build(client, tags.sandbox, _worker_files(), {"LIBRARIES": tags.libraries}, offline=True)
    return tags.sandbox


def _drop_broken_logins(client: Any) -> None:
    """Drop the registry logins if a credential helper fails. The SDK would fail every build, even of a public base."""
    try:
        with warnings.catch_warnings(action="ignore"):
            client._auth_configs.get_all_credentials()
    except (DockerException, StoreError, ValueError) as error:
        notice(
            f"Building without registry logins, because a credential helper failed ({error}). If the base image needs"
            " a login, correct credsStore or credHelpers in Docker's config.json."
        )
        # The SDK would read the file again if no login at all were left.
        client._auth_configs = AuthConfig({"auths": {"none.invalid": {}, **client._auth_configs.auths}})


def _build(
    client: APIClient, tag: str, files: Mapping[str, str | Path], arguments: dict[str, str], *, offline: bool
) -> None:
    with tempfile.TemporaryFile() as context, engine_errors("The sandbox's image could not be built"):
        with tarfile.open(fileobj=context, mode="w") as archive:
            for name, content in files.items():
                # Every entry is readable by all, whatever the permissions of the installed files.
                entry = tarfile.TarInfo(name)
                data = content.read_bytes() if isinstance(content, Path) else content.encode()
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
        context.seek(0)
        said = ""
        for event in client.build(
            fileobj=context,
            custom_context=True,
            tag=tag,
            buildargs=arguments,
            network_mode="none" if offline else None,
            rm=True,
            forcerm=True,
            decode=True,
        ):
            said += re.sub(r"\x1b\[\d+m", "", event.get("stream", ""))
            if "error" in event:
                causes = re.findall(r"^.*(?:ERROR:|not found|No module named).*$", said, re.MULTILINE)
                reason = (causes[-1] if causes else event["error"]).strip().rstrip(".")
                raise HarnessError(f"The sandbox's image could not be built: {reason}")


def _needed_wheels(folder: Path) -> list[Path]:
    """Return only the wheels of our libraries and of pip, since the folder may hold gigabytes of others."""
    if not folder.is_dir():
        raise InputError(f"There is no folder of wheels at {folder}.")
    wheels = {wheel: wheel.name.split("-") for wheel in sorted(folder.glob("*-*.whl"))}
    needed = {
        wheel: canonicalize_name(name)
        for wheel, (name, version, *_) in wheels.items()
        if requirements().get(canonicalize_name(name)) == version.partition("+")[0]
    }
    if absent := [f"{name}=={version}" for name, version in requirements().items() if name not in needed.values()]:
        raise InputError(
            f"{folder} has no wheel for {', '.join(absent)}. To make them, run: gtfsbench sandbox build --requirements"
            f" > requirements.txt && pip wheel -r requirements.txt --wheel-dir {folder}"
        )
    homes = (folder, Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), Path("/usr/share/python-wheels"))
    return [*needed, *[wheel for home in homes for wheel in home.glob("pip-*.whl")][:1]]


def _worker_files() -> dict[str, str]:
    names = sorted(f"worker/{file.name}" for file in bundled("sandbox", "worker").glob("*.py"))
    return {"Dockerfile": _text("Dockerfile.worker"), **{name: _text(name) for name in names}}


def _text(name: str) -> str:
    return bundled("sandbox", name).read_text(encoding="utf-8")
