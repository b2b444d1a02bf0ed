"""Find a model's files, on disk or at the hub, and fingerprint them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.locations import cache_dir
from gtfsbench.models.local.machine import interruptible
from gtfsbench.record import digest
from gtfsbench.terminal import notice

_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
# Never pickled weights, and never code.
_NEEDED = (".safetensors", ".json", ".jinja", ".model", ".txt")
_OTHER_FORMATS = ("onnx/", "openvino/", "original/", "runs/", "consolidated")


def model_folder(name: str) -> Path:
    """Return the folder `name`, or download the safetensors model in the hub repository of that name."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    files = [file for file in hub_files(name) if file.endswith(_NEEDED) and not file.startswith(_OTHER_FORMATS)]
    if not any(file.endswith(".safetensors") for file in files):
        raise InputError(f"{name} has no safetensors weights. Choose a repository that has; for GGUF, use local:.")
    return download(name, files)


def hub_files(repository: str) -> list[str]:
    """List the files of a repository. The list is cached, so that a model that was used once works offline."""
    return list(_listing(repository)["files"])


@interruptible()
def download(repository: str, files: list[str]) -> Path:
    """Download any of `files` that are missing, at the revision that was first seen, and return their folder."""
    import huggingface_hub as hub

    revision = _listing(repository)["revision"]
    paths = [hub.try_to_load_from_cache(repository, file, revision=revision) for file in files]
    if not all(isinstance(path, str) for path in paths):
        notice(f"Downloading {repository} (first use only)...")
        # The files are known. `snapshot_download` would list them again, by a request that some mirrors lack.
        with _hub_errors(repository):
            paths = [hub.hf_hub_download(repository, file, revision=revision) for file in files]
    return Path(paths[0].removesuffix(str(Path(files[0]))))


def _listing(repository: str) -> dict[str, Any]:
    if not _REPOSITORY.fullmatch(repository) or repository.endswith(".gguf") or Path(repository).exists():
        raise InputError(f"No model at '{repository}'. Give the path of a model, or a hub repository as OWNER/NAME.")
    kept = cache_dir("models", "repositories") / f"{digest(repository)}.json"
    if kept.exists():
        return read_json(kept)
    import huggingface_hub as hub

    try:
        with _hub_errors(repository):
            info = hub.model_info(repository, timeout=20)
    except GtfsbenchError:
        # Another tool may have downloaded it already.
        config = hub.try_to_load_from_cache(repository, "config.json")
        if not isinstance(config, str) or not any((folder := Path(config).parent).glob("*.safetensors")):
            raise
        files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
        return {"revision": folder.name, "files": sorted(files)}
    listing = {"revision": info.sha, "files": sorted(file.rfilename for file in info.siblings or ())}
    write_atomically(kept, json.dumps(listing).encode())
    return listing


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and OSError
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            raise InputError(
                f"'{repository}' is no folder here, and the model hub does not offer it. "
                "Check the name; a gated or private model needs HF_TOKEN."
            ) from None
        raise GtfsbenchError(
            f"Could not download {repository}: {first_line(error)}. Check the network, or give a model's path."
        ) from None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(f"{path.parent} has no {path.name}. Give the folder that holds the whole model.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Download or save the model again.") from None
    if not isinstance(value, dict):
        raise InputError(f"{path} is not a JSON object. Download or save the model again.")
    return value


def folder_digest(folder: Path) -> str:
    """Return a fingerprint of the weights, settings and tokeniser in a folder. It does not depend on the path."""
    patterns = ("*.safetensors", "*config.json", "tokenizer*", "*.model", "*.jinja", "vocab.*", "merges.txt")
    return files_digest(sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}))


def files_digest(paths: Iterable[Path]) -> str:
    """Return a fingerprint of the files' contents. A file's hash is cached until the file changes."""
    hashes = []
    for path in paths:
        stat = path.stat()
        identity = [str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        kept = cache_dir("models", "digests") / digest(identity)
        if not kept.exists():
            if stat.st_size > 2**30:
                notice(f"Fingerprinting {path.name} (first use only)...")
            with path.open("rb") as file:
                write_atomically(kept, hashlib.file_digest(file, "sha256").digest())
        hashes.append(kept.read_bytes().hex())
    return digest(hashes)
