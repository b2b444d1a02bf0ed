"""Find the GGUF file that a model's name stands for, and read what it says about the model."""

import re
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.locations import cache_dir
from gtfsbench.models.local.convert import QUANTISATIONS, check_architecture, converted
from gtfsbench.models.local.weights import download, files_digest, first_line, hub_files, model_folder, read_json
from gtfsbench.record import Record

_QUANTISATION = "Q4_0"
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


class Metadata(Record):
    """What is needed to write a prompt for a model."""

    context: int
    template: str
    bos_text: str
    eos_text: str
    start: list[int]  # the tokens that begin every prompt
    specials: list[str]


def read_metadata(path: Path) -> Metadata:
    """Read a GGUF file's header. That takes seconds, so the result is cached."""
    kept = cache_dir("models", "metadata") / f"{files_digest([path])}.json"
    if kept.exists():
        return Metadata.model_validate_json(kept.read_bytes())
    import gguf

    try:
        fields = {name: field.contents() for name, field in gguf.GGUFReader(path).fields.items()}
        tokens, kinds = fields["tokenizer.ggml.tokens"], fields["tokenizer.ggml.token_type"]
        context = fields[f"{fields['general.architecture']}.context_length"]
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(f"{path} is not a whole GGUF model ({first_line(error)}). Download it again.") from None
    bos, eos = (fields.get(f"tokenizer.ggml.{role}_token_id") for role in ("bos", "eos"))
    adds_bos = fields.get("tokenizer.ggml.add_bos_token", fields["tokenizer.ggml.model"] == "llama")
    metadata = Metadata(
        context=context,
        template=fields.get("tokenizer.chat_template", ""),
        bos_text="" if bos is None else tokens[bos],
        eos_text="" if eos is None else tokens[eos],
        start=[bos] if adds_bos and bos is not None else [],
        specials=[token for token, kind in zip(tokens, kinds, strict=True) if kind == gguf.TokenType.CONTROL],
    )
    write_atomically(kept, metadata.model_dump_json().encode())
    return metadata


def find_gguf(source: str) -> Path:
    """Return the file for a GGUF path, or for a folder or hub repository with an optional `:QUANTISATION`."""
    name, colon, wanted = source.rpartition(":")
    if not colon or Path(source).expanduser().exists() or re.search(r"[/\\]", wanted):
        name, wanted = source, ""
    path = Path(name).expanduser()
    if path.is_file():
        return path.resolve() if not _SHARD.search(path.name) else path.absolute()
    files = sorted(file.name for file in path.iterdir()) if path.is_dir() else hub_files(name)
    if chosen := _choose(name, files, wanted):
        parts = [shard.as_posix() for shard in shards(Path(chosen))]
        return (path if path.is_dir() else download(name, parts)) / chosen
    if "adapter_config.json" in files:
        raise InputError(f"{name} is a fine-tuned adapter. Run it with hf:{name}")
    if wanted.upper() not in ("", *QUANTISATIONS):
        raise InputError(f"'{wanted}' is no quantisation. Choose from {', '.join(QUANTISATIONS)}.")
    if not path.is_dir() and "config.json" in files:
        # Refuse before gigabytes are downloaded.
        check_architecture(read_json(download(name, ["config.json"]) / "config.json"))
    return converted(model_folder(name), wanted.upper() or _QUANTISATION)


def _choose(name: str, files: list[str], wanted: str) -> str | None:
    """Choose the GGUF file that was asked for, or else the only one, or else the usual quantisation."""
    builds = [
        file
        for file in files
        if file.endswith(".gguf") and "mmproj" not in file and not re.search(r"-(?!00001)\d{5}-of-\d{5}\.gguf$", file)
    ]
    if not builds:
        return None
    for tag in [wanted] if wanted else ["Q4_K_M", "Q4_0", "Q8_0", ".gguf"]:
        ending = re.compile(rf"(^|[^a-z0-9]){re.escape(tag.removesuffix('.gguf'))}(-00001-of-\d{{5}})?\.gguf$", re.I)
        matches = builds if tag == ".gguf" else [file for file in builds if ending.search(file)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"Choose one of the GGUF files of {name}, as local:{name}:FILE. It has {', '.join(builds)}.")


def shards(first: Path) -> list[Path]:
    """Return every part of a model that is split across files."""
    if not (match := _SHARD.search(first.name)):
        return [first]
    stem = first.name[: match.start()]
    return [first.with_name(f"{stem}-{part:05}-of-{match[1]}.gguf") for part in range(1, int(match[1]) + 1)]
