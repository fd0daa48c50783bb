"""Fixtures that several areas share."""

import os
import shutil
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reports its use unless this is set before it is imported


@pytest.fixture(autouse=True, scope="session")
def _marks_apart(tmp_path_factory):
    """The marks of results go to a folder of the tests, not to the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mfkit.files.marks._lists", lambda: (folder / "marks", folder / "marks.old"))
        yield


@pytest.fixture
def brief_training(monkeypatch):
    """Networks train for a few steps only, for a test of `auto` that does not judge its accuracy."""
    from mfkit.auto.network import Training

    train = Training.train
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # other processes would train in full
    monkeypatch.setattr(Training, "train", lambda self, steps, *rest: train(self, 50, *rest))


@dataclass
class Visit:
    """A playwright `page`, with its console `errors` and the requests that it tried to send `outside` its origin."""

    page: Any
    errors: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium from the PATH. Tests skip without it."""
    playwright = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if executable is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """`visit(url)` opens a file or a local server as a `Visit`. Outside requests are recorded, and never sent."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, service_workers="block")

    def open_page(url):
        seen, home = Visit(context.new_page()), urlsplit(url)

        def is_outside(address):
            return address != url and (home.scheme == "file" or urlsplit(address)[:2] != home[:2])

        def refuse(route):
            seen.outside.append(route.request.url)
            route.abort()

        seen.page.route(is_outside, refuse)
        seen.page.on("console", lambda message: seen.errors.append(message.text) if message.type == "error" else None)
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        seen.page.goto(url, timeout=120_000)
        return seen

    yield open_page
    context.close()
