"""A real Chromium for tests of pages: `from tests.browser import browser, page`."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

_STAY_ON_LOOPBACK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


# Not for the whole session: Playwright keeps an event loop running, which later tests would trip over.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs a browser: install Chromium so that `chromium` is on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=_STAY_ON_LOOPBACK) as launched,
    ):
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()
