"""The console in real Chromium, served from a thread of the test's process."""

import shutil
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db import connections
from django.test.testcases import LiveServerThread

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def live_url(database):
    server = LiveServerThread("127.0.0.1", static_handler=lambda application: application)
    server.daemon = True
    server.start()
    server.is_ready.wait()
    if server.error:
        raise server.error
    yield f"http://127.0.0.1:{server.port}"
    server.terminate()


@pytest.fixture
def chromium(database, monkeypatch):
    """One for each test, as Playwright keeps an event loop running on this thread."""
    from playwright.sync_api import sync_playwright

    # That loop makes Django think the test is asynchronous, and give it a connection of its own.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        # With none on PATH, Playwright uses the one that it installed.
        program = next(filter(None, map(shutil.which, _NAMES)), None)
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()
        connections.close_all()


@pytest.fixture
def page(live_url, console, chromium):
    """Logged in as `console`; `goto` takes a path. Anything in `page.problems` fails the test."""
    context = chromium.new_context(base_url=live_url, viewport={"width": 1360, "height": 900})
    name = settings.SESSION_COOKIE_NAME
    context.add_cookies([{"name": name, "value": console.cookies[name].value, "url": live_url}])
    page = context.new_page()
    page.problems = problems = []

    def elsewhere(url):
        return urlsplit(url).scheme in ("http", "https") and not url.startswith(f"{live_url}/")

    def refuse(route):
        problems.append(f"A request to another host: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            problems.append(f"{message.text} ({message.location['url']})")

    context.route(elsewhere, refuse)
    page.on("console", note)
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield page
    found = list(problems)
    context.close()
    assert not found
