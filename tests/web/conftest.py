"""One browser and one server. Any console error, or request to another origin, fails a test."""

import shutil
import uuid

import pytest

from tests.http.harness import running
from tests.services import missing
from tests.web.stage import FILES, Tab

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, no test can start an event loop of its own."""
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or missing("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "shop").mkdir()
    for name, text in FILES.items():
        (folder / "shop" / name).write_text(text, encoding="utf-8")
    with running(folder, ("shop", "billing")) as server:
        yield server


@pytest.fixture
def server(shared_server):
    script = shared_server.script
    before = script.then, script.judge, dict(script.roles)
    yield shared_server
    script.go.set()
    script.replies = []
    script.then, script.judge, script.roles = before
    (shared_server.runtime.settings.home / "settings.json").unlink(missing_ok=True)


@pytest.fixture
def open_tab(browser):
    tabs = []

    def open_tab(url, **options):
        size = {"width": 1360, "height": 860}
        context = browser.new_context(**{"locale": "en-GB", "viewport": size, **options})
        # A client of its own, so that it lists no other test's conversations.
        context.add_init_script(f"localStorage.setItem('sleuth.client', '{uuid.uuid4().hex}')")
        tabs.append(Tab(context.new_page(), url))
        return tabs[-1]

    yield open_tab
    found = [(list(tab.errors), tab.foreign_requests()) for tab in tabs]
    for tab in tabs:
        tab.page.context.close()
    assert found == [([], [])] * len(tabs)


@pytest.fixture
def tab(open_tab, server):
    return open_tab(server.url)
