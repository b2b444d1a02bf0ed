"""What a test may need from the machine. Where it is absent the test skips, except in CI, where it fails."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_extra(module, extra):
    need(importlib.util.find_spec(module), f"the '{extra}' extra is not installed")
