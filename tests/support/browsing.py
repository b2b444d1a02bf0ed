"""The `browser` fixture, a real Chromium."""

import shutil

import pytest
from needs import need


# Playwright keeps an event loop running in this thread, so it must end before the next module's tests call asyncio.run.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(chromium, "Chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
