"""One browser and two servers. Any console error, or request to another origin, fails a test."""

import shutil
import uuid
from collections import defaultdict

import pytest

from sleuth.sources import Registered
from sleuth.state.tenants import Tenants, Terms
from tests.http.harness import running, running_with_key
from tests.index.project import git
from tests.services import missing
from tests.web.stage import FILES, Tab

WINDOW = {"width": 1360, "height": 860}
CLIPBOARD = ["clipboard-read", "clipboard-write"]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def browser():
    """While Playwright runs, no test can start an event loop, so none in this folder is async."""
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or missing("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "shop").mkdir()
    for name, text in FILES.items():
        (folder / "shop" / name).write_text(text, encoding="utf-8")
    git(folder / "shop", "init")
    git(folder / "shop", "commit", "--allow-empty", "-m", "Begin")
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
def api(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="package")
def locked_server(tmp_path_factory):
    """It has no model, and its own key is `sesame`."""
    with running_with_key(tmp_path_factory.mktemp("locked"), "sesame", model=None) as server:
        yield server


@pytest.fixture
def tenants(locked_server):
    return Tenants(locked_server.runtime.services.database())


@pytest.fixture
def add_tenant(locked_server, tenants):
    """Gives the tenant's key."""
    shop = Registered("shop", str(locked_server.folders[0]), "shop")
    yield lambda id, **terms: tenants.add(id, Terms(**{"repositories": [shop], **terms}))[1]
    for tenant in tenants.list():
        tenants.remove(tenant.id)


@pytest.fixture(scope="package")
def idle_pages():
    """By locale, each in a browser context of its own. Making one takes longer than most tests."""
    return defaultdict(list)


@pytest.fixture
def open_tab(browser, idle_pages):
    tabs, taken = [], []

    def open_tab(url, *, client=None, locale="en-GB", viewport=WINDOW, color_scheme="light"):
        """As in a browser of its own, and unless told as a client of its own."""
        if not idle_pages[locale]:
            context = browser.new_context(locale=locale, permissions=CLIPBOARD)
            idle_pages[locale].append(context.new_page())
        page = idle_pages[locale].pop()
        taken.append(locale)
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        tabs.append(Tab(page, url, uuid.uuid4().hex if client is None else client))
        return tabs[-1]

    yield open_tab
    found = [(list(tab.errors), tab.foreign_requests()) for tab in tabs]
    for locale, tab in zip(taken, tabs, strict=True):
        if tab.page.is_closed():
            tab.page.context.close()
        else:
            tab.leave()
            idle_pages[locale].append(tab.page)
    assert found == [([], [])] * len(tabs)


@pytest.fixture
def tab(open_tab, server):
    return open_tab(server.url)
