import os
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import connections
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
BROWSERS = ["chromium", "chromium-browser", "google-chrome", "chrome"]
# Chromium logs these as errors, but they are how a page refuses a form.
REFUSED_FORM = re.compile(r"status of (409|422)|Status Error Code (409|422)")
WIDE, PHONE = {"width": 1360, "height": 860}, {"width": 390, "height": 800}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.browser)


# For one module at a time: Playwright keeps an event loop running in this thread, which other tests must not meet.
@pytest.fixture(scope="module")
def browser(django_db_setup):
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)
        connections.close_all()


@pytest.fixture
def console_errors():
    """Any left at the end fail the test. A test that provokes one clears the list."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def open_page(browser, console_errors):
    """`open_page(base_url)` is a fresh visitor's tab. Violations of the content policy are console errors too."""
    contexts = []

    def note(message):
        if message.type == "error" and not REFUSED_FORM.search(message.text):
            console_errors.append(f"{message.text} ({message.location['url']})")

    def open_tab(base_url):
        contexts.append(browser.new_context(base_url=base_url, viewport=WIDE, reduced_motion="reduce"))
        tab = contexts[-1].new_page()
        tab.set_default_timeout(20_000)
        tab.on("console", note)
        tab.on("pageerror", lambda error: console_errors.append(str(error)))
        return tab

    yield open_tab
    for context in contexts:
        context.close()


@pytest.fixture
def page(live_server, transactional_db, open_page):
    return open_page(live_server.url)


@pytest.fixture
def page_of(live_server, transactional_db, open_page, signed_in, settings):
    """`page_of(owner).goto("/runs")`"""

    def signed_in_tab(member):
        tab, name = open_page(live_server.url), settings.SESSION_COOKIE_NAME
        tab.context.add_cookies(
            [{"name": name, "value": signed_in(member).cookies[name].value, "url": live_server.url}]
        )
        return tab

    return signed_in_tab


@pytest.fixture
def accessible():
    """`accessible(page)` fails on a serious finding by axe-core. With SCREENSHOTS=folder it saves four views too."""

    def check(tab, name=""):
        if folder := os.environ.get("SCREENSHOTS"):
            save_views(tab, Path(folder) / (name or re.sub(r"\W+", "-", tab.title().partition(" · ")[0]).lower()))
        violations = Axe().run(tab).response["violations"]
        serious = [found for found in violations if found["impact"] in ("serious", "critical")]
        assert [(found["id"], [node["html"][:160] for node in found["nodes"][:5]]) for found in serious] == []

    return check


def save_views(tab, stem):
    for size_name, size in [("phone", PHONE), ("wide", WIDE)]:
        tab.set_viewport_size(size)
        for scheme in ["dark", "light"]:
            tab.emulate_media(color_scheme=scheme)
            tab.evaluate("scrollTo(0, 0)")
            tab.screenshot(path=f"{stem}-{size_name}-{scheme}.png", full_page=True, caret="initial")
