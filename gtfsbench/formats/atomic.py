"""Write a file whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` if the block raises no error. A reader never sees a partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
            partial = Path(scratch, "content")
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
    except OSError as error:
        if error.errno:  # the message should name the file, and not the scratch folder
            error.filename, error.filename2 = str(path), None
        raise


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file at `path` with `content`, in one step."""
    with open_atomically(path) as file:
        file.write(content)
