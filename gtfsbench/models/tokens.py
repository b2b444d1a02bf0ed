"""Token counts for budgets and cost estimates: tiktoken's, or an overestimate where its vocabulary is out of reach."""

import os
import re
import threading
import time
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.locations import cache_dir
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from tiktoken import Encoding

VOCABULARY_FILE = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"  # tiktoken's name for cl100k_base in its cache
DOWNLOAD_SECONDS = 15.0
_SECONDS_BETWEEN_DOWNLOADS = 3600

# tiktoken is slow, or overflows its stack, on one enormous word or gap, so it gets chunks that end with a line.
_CHUNK = re.compile(r".{1,100000}\Z|.{0,99999}\n|.{1,100000}", re.DOTALL)
_DIGITS = re.compile("[0-9]{2,3}")
_LETTERS = re.compile("[a-z]{3}")
# Tokenizers split text about here before they split it further, so each piece takes a token or more.
_PIECE = re.compile(r"[\u3040-\u9fff]{1,4}|[^\r\n\w]?[^\W\d\u3040-\u9fff]+|\d{1,3}|[^\s\w]+")


def count_tokens(text: str) -> int:
    """Count the tokens of `text` in `cl100k_base`. Markers such as `<|endoftext|>` count as the text that they are."""
    encoding = _encoding()
    if encoding is None:
        return overestimate_tokens(text)
    return sum(len(encoding.encode_ordinary(chunk)) for chunk in _CHUNK.findall(text))


def tokenizer_name() -> str:
    """Name the method by which `count_tokens` counts on this machine."""
    return "cl100k_base" if _encoding() else "bytes (an overestimate)"


@lru_cache(maxsize=64)
def overestimate_tokens(text: str) -> int:
    """Count a token for each byte, but only one for up to three digits, and two for three lower-case letters."""
    size = len(_DIGITS.sub("0", text).encode(errors="surrogatepass"))
    return size - len(_LETTERS.findall(text))


@lru_cache(maxsize=64)
def fewest_tokens(text: str) -> int:
    """Estimate the fewest tokens that any tokenizer makes of `text`, without a vocabulary."""
    return len(_PIECE.findall(text))


@cache
def _encoding() -> "Encoding | None":
    # tiktoken's own default is the temporary folder, which does not outlast a restart.
    folder = os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(cache_dir("tiktoken")))
    failed = cache_dir() / "tiktoken-unreachable"
    present = Path(folder, VOCABULARY_FILE).is_file()
    if present or not failed.exists() or time.time() - failed.stat().st_mtime > _SECONDS_BETWEEN_DOWNLOADS:
        if not present:
            notice("Downloading tiktoken's vocabulary...")
        if encoding := _load(DOWNLOAD_SECONDS * (4 if present else 1)):
            return encoding
        with suppress(OSError):
            failed.touch()
    notice(
        "tiktoken's vocabulary could not be downloaded, so token counts are overestimates. For exact counts, copy "
        f"the file {VOCABULARY_FILE} into {folder} from a machine that has it."
    )
    return None


def _load(seconds: float) -> "Encoding | None":
    """Load the vocabulary in a thread that can be abandoned, because tiktoken's download has no timeout."""
    import tiktoken

    loaded = []

    def load() -> None:
        with suppress(OSError, ValueError):
            loaded.append(tiktoken.get_encoding("cl100k_base"))

    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    thread.join(seconds)
    return loaded[0] if loaded else None
