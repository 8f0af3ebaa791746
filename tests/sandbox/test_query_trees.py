"""Programs that look past the repository's own scopes, in both sandboxes."""

import pytest

from sleuth.client import open_workspace
from sleuth.settings import load_settings
from tests.query.helpers import write
from tests.query.test_history import commit, git

pytestmark = pytest.mark.asyncio(loop_scope="module")

APP = """\
import subprocess
from flask import Flask
from billing.tax import rate
from pager import Pager
app = Flask(__name__)
class Pages(Pager):
    pass
def tool():
    subprocess.run(["ls"])
@app.post("/items/<id>")
def create(id):
    tool()
    return rate()
"""
SITE = ".venv/lib/python3.11/site-packages"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("trees")
    shop = write(root / "shop", {"src/app.py": "def old():\n    tool()\ndef tool():\n    pass\n"})
    write(shop, {".gitignore": ".venv\n", "requirements.txt": "flask\npager\nbilling\n"})
    git(shop, "init", "-qb", "main")
    commit(shop, "Begin")
    git(shop, "tag", "v1")
    commit(write(shop, {"src/app.py": APP}), "Add a route")
    installed = {
        ".venv/pyvenv.cfg": "home = /usr/bin\n",
        f"{SITE}/pager/__init__.py": "class Pager:\n    size = 25\n",
        f"{SITE}/pager-2.0.dist-info/METADATA": "Name: pager\nVersion: 2.0\n",
        f"{SITE}/pager-2.0.dist-info/RECORD": "pager/__init__.py,,\n",
    }
    write(shop, installed)
    billing = {"billing/__init__.py": "", "billing/tax.py": "def rate():\n    return 0.2\n"}
    return shop, write(root / "billing", billing), root / "home"


@pytest.fixture
def host(folders):
    shop, billing, home = folders
    workspace = open_workspace(shop, load_settings(home=home), None, [billing])
    with workspace.view() as view:
        yield workspace.host(view)


async def test_entries_external_names_and_a_path_in_one_line_a_hop(run, host):
    ran = await run(
        "route = rag.entries('route')[0]\n"
        "print(route.name, route.handler.name, rag.at('/srv/shop/src/app.py', 9).first().name)\n"
        "print([s.name for s in rag.external('subprocess.run').callers()])\n"
        "print([s.qualified_name for s in rag.scope().named('Pages').bases()])\n"
        "print(len(rag.scope().named('tool').mentions()))\n"
        "show(rag.path(route, rag.external('subprocess.run')))"
    )
    assert ran.printed == "POST /items/<id> create tool\n['tool']\n['pager.Pager']\n0"
    assert (
        "src/app.py:11 function create: def create(id):\n"
        "src/app.py:12 create calls tool: tool()\n"
        'src/app.py:9 tool calls subprocess.run: subprocess.run(["ls"])\n'
    ) in ran.output
    assert host.evidence.lines["src/app.py"] == {9, 11, 12}
    assert "return rate()" in (await run("show(rag.path('create', 'tool'), source=True)")).output


async def test_a_revision_is_read_and_compared_under_its_label(run, host):
    ran = await run(
        "old = rag.revision('v1')\n"
        "was = old.scope().where(file='src/app.py', kind='function')\n"
        "print([s.id for s in was.minus(rag.scope())], [s.id for s in was[1].callers()])\n"
        "print([h.file for h in old.grep('tool')], [h.line for h in rag.grep('def old')])\n"
        "print(len(old.history('app.py')), len(rag.history(name='Flask')), rag.head().branch)\n"
        "print('create' in rag.changes('HEAD'), len(rag.changes()))\n"
        "show(old.scope().search('old', top_k=1, mode='lexical'))"
    )
    assert ran.printed.split("\n") == [
        "['v1:src/app.py::old'] ['v1:src/app.py::old']",
        "['v1:src/app.py', 'v1:src/app.py'] []",
        "1 1 main",
        "True 0",
    ]
    assert "# v1:src/app.py:1-2 function old" in ran.output
    assert host.evidence.lines["v1:src/app.py"] == {1, 2}
    assert host.corpus.paths_ending("app.py") == ["src/app.py"]
    assert "nothing" in (await run("rag.revision('nothing')")).error


async def test_edges_lead_into_a_package_and_another_repository(run):
    ran = await run(
        "print(rag.scope().named('Pages').bases().definitions().children().first().id)\n"
        "print(rag.package('pager').files())\n"
        "rate = rag.scope().search('rate', top_k=2, mode='lexical').named('rate').first()\n"
        "print(rate.file, [s.id for s in rate.callers()])"
    )
    assert ran.printed.split("\n") == [
        "pager@2.0:pager/__init__.py::Pager.size",
        "['pager@2.0:pager/__init__.py']",
        "billing:billing/tax.py ['src/app.py::create']",
    ]


async def test_an_attachment_is_evidence_and_no_part_of_the_code(run, host):
    path = host.attach("log.txt", "starting\nKeyError: 7\n")
    ran = await run(f"print(len(rag.grep('KeyError')))\nshow(rag.grep('KeyError', {path!r}))")
    assert (ran.printed, host.evidence.lines[path]) == ("0", {2})
    assert not host.corpus.is_own(path)
