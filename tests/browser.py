"""Fixtures for tests in a real browser."""

import shutil
from urllib.parse import urlsplit

import pytest
from django.db import connections
from playwright.sync_api import sync_playwright


@pytest.fixture
def browser(monkeypatch):
    """One for each test. While Playwright is open its event loop counts as running in this thread,
    so `asyncio.run` and `async_to_sync` fail, and the ORM needs telling that all is well."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH.")
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
        connections.close_all()  # Django gave the loop connections of its own.


@pytest.fixture
def page(browser):
    """`page(web, staff)` opens a tab on that server, with the login of that Django test client.
    Further arguments are Playwright's, such as `locale`. The test fails on a console error, an
    uncaught exception or a request to another host."""
    faults = []

    def open_page(server, staff=None, **options):
        def refuse(route):
            faults.append(f"A request left the site: {route.request.url}")
            route.abort()

        context = browser.new_context(base_url=server.url, **{"locale": "en-US", **options})
        context.set_default_timeout(15_000)
        context.route(lambda url: urlsplit(url).netloc != urlsplit(server.url).netloc, refuse)
        context.on("console", lambda said: said.type == "error" and faults.append(said.text))
        context.on("weberror", lambda thrown: faults.append(str(thrown.error)))
        if staff:
            session = staff.cookies["sessionid"].value
            context.add_cookies([{"name": "sessionid", "value": session, "url": server.url}])
        return context.new_page()

    yield open_page
    assert faults == []
