"""A real Chromium, which is only ever shown the tests' own servers."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE = 120_000


@pytest.fixture(scope="module")
def browser():
    """Module-scoped, since Playwright's event loop must end before any async test starts."""
    found = filter(None, map(shutil.which, [os.environ.get("CHROME_BIN", "chromium"), *BROWSERS]))
    if not (path := next(found, None)):
        pytest.skip("no Chromium or Chrome was found: put one on PATH, or set CHROME_BIN")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or a second origin."""
    faults, origins = [], set()
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: origins.add(request.url.split("/")[2]))
        yield page
    assert faults == []
    assert len(origins) == 1
