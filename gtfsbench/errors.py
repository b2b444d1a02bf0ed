"""The errors that users see. Each message names the cause and the way out."""

import importlib
from types import ModuleType


class GtfsbenchError(Exception):
    """The work failed. Commands exit with status 1."""


class InputError(GtfsbenchError):
    """The input or the usage is at fault. Commands exit with status 2."""


class HarnessError(GtfsbenchError):
    """gtfsbench itself, the disk or the Docker engine failed. This never counts against a model or its program."""


class CacheError(HarnessError, OSError):
    """The cache cannot be written. Code that can do without the cache catches this as an `OSError`."""


class Mismatch(InputError):
    """A set, a mode and a recipe that do not go together. A sweep skips such a combination."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra provides, or say how to add that extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error}). In the gtfsbench checkout, run: pip install '.[{extra}]'"
        ) from None
