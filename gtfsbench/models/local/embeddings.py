"""Sentence embeddings from a multilingual Sentence-BERT model, cached by text."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gtfsbench.errors import GtfsbenchError, import_extra
from gtfsbench.locations import cache_dir
from gtfsbench.models.local.decoding import encodable
from gtfsbench.models.local.pretrained import import_transformers
from gtfsbench.models.local.weights import folder_digest, model_folder
from gtfsbench.record import digest
from gtfsbench.terminal import progress

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_STEP = 128  # texts between saves


def embed(texts: Sequence[str], model: str = EMBEDDING_MODEL) -> np.ndarray:
    """Return a row of unit length for each text. The model is loaded only if some text is new."""
    if not texts:
        return np.empty((0, 0), np.float32)
    folder = model_folder(model)
    path = cache_dir("embeddings") / f"{folder_digest(folder)}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
            # Texts of like length need little padding.
            if new := sorted((text for text in dict.fromkeys(texts) if not _stored(store, text)), key=len):
                _compute(new, folder, store)
            return np.stack([np.frombuffer(_stored(store, text), "<f4") for text in texts])
    except sqlite3.DatabaseError as error:
        raise GtfsbenchError(f"The cache of embeddings is unusable ({error}). Delete {path}.") from None


def _stored(store: sqlite3.Connection, text: str) -> bytes:
    row = store.execute("SELECT vector FROM vectors WHERE key = ?", [digest(text)]).fetchone()
    return bytes(row[0]) if row else b""


def _compute(texts: list[str], folder: Path, store: sqlite3.Connection) -> None:
    with progress("Embedding texts", len(texts)) as advance:
        for start in range(0, len(texts), _STEP):
            batch = texts[start : start + _STEP]
            vectors = _encoder(folder).encode(
                [encodable(text) for text in batch], normalize_embeddings=True, show_progress_bar=False
            )
            rows = [(digest(text), vector.astype("<f4").tobytes()) for text, vector in zip(batch, vectors, strict=True)]
            with store:
                store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            advance(len(batch))


@cache
def _encoder(folder: Path) -> Any:
    import_transformers()
    return import_extra("sentence_transformers", "torch").SentenceTransformer(str(folder), local_files_only=True)
