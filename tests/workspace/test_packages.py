"""Installed dependencies, and other repositories."""

import os
from contextlib import closing

import pytest

from sleuth.errors import FieldError
from sleuth.lab.container import connect
from sleuth.lab.tree import pack_files
from sleuth.query.joins import cross_edges
from sleuth.workspace import operations

SITE = ".venv/lib/python3.11/site-packages"
PYTHON = {
    ".gitignore": ".venv\nnode_modules\nvendor\n",
    "app.py": "from pager import Pages\n\n\nclass Mine(Pages):\n    pass\n",
    "uv.lock": '[[package]]\nname = "the-pager"\nversion = "2.0"\n'
    '[[package]]\nname = "far"\nversion = "1"\n',
    ".venv/pyvenv.cfg": "",
    f"{SITE}/pager/__init__.py": "from pager.core import Pages\n",
    f"{SITE}/pager/core.py": "class Base:\n    def size(self): ...\n\n\nclass Pages(Base): ...\n",
    f"{SITE}/pager/key.pem": "secret",
    f"{SITE}/other.py": "x = 1\n",
    f"{SITE}/the_pager-1.5.dist-info/RECORD": (
        "pager/__init__.py,,\npager/core.py,,\npager/key.pem,,\n../../../../app.py,,\n"
    ),
}


def package(project, name, **settings):
    def read(view):
        tree = workspace.surroundings(view).package(name)
        return tree.label, [file.path for file in tree.snapshot.files()], list(tree.notes)

    workspace = project.workspace(**settings)
    return workspace.read(read)


@pytest.mark.parametrize("name", ["The_Pager", "pager", "pager.core"])
def test_a_python_package_by_either_name(make, name):
    assert package(make(PYTHON), name) == (
        "the-pager@1.5",
        ["pager/__init__.py", "pager/core.py"],
        ["the-pager 1.5 is installed, but uv.lock pins 2.0. `uv sync` installs that."],
    )


def test_an_external_name_leads_to_its_definition(make):
    workspace = make(PYTHON).workspace()
    with workspace.view() as view:
        around = workspace.surroundings(view)
        assert [s.id for s in around.definitions("pager.Pages")[1]] == ["pager/core.py::Pages"]
        assert [s.name for s in around.definitions("pager.Pages.size")[1]] == ["size"]
        assert around.definitions("far.Thing") is None


def test_repositories_share_an_index_but_each_reads_its_own_copy(make):
    one, other = make(PYTHON), make(PYTHON | {f"{SITE}/pager/core.py": "patched = 1"}, "other")
    cited = "the-pager@1.5:pager/core.py"
    texts = [operations.excerpt(p.workspace(), cited).text[:7] for p in (one, other, one)]
    assert texts == ["class B", "patched", "class B"]
    assert len(list(one.workspace().settings.home.glob("packages/*"))) == 1


def test_node_go_and_rust(make, tmp_path, monkeypatch):
    make(
        {
            "go/example.org/!big/go-mail@v1.1.0/mail.go": "package mail",
            "go/example.org/!big/go-mail@v1.2.0/mail.go": "package mail",
            "registry/src/index/tiny-json-0.3.0/Cargo.toml": "[package]\n"
            'name="tiny-json"\nversion="0.3.0"',
        },
        "caches",
    )
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "caches/go"))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "caches"))
    project = make(
        {
            "web/package.json": "{}",
            "web/node_modules/@ui/kit/package.json": '{"version": "4.0.0"}',
            "web/node_modules/@ui/kit/dist/index.js": "export const a = 1",
            "go.mod": "module m\n\nrequire (\n\texample.org/Big/go-mail v1.1.0\n"
            "\texample.org/v v1.0.0\n)\n",
            "vendor/modules.txt": "# example.org/v v1.0.0\n",
            "vendor/example.org/v/v.go": "package v",
            "Cargo.lock": '[[package]]\nname = "tiny-json"\nversion = "0.3.0"\n',
        }
    )
    assert package(project, "@ui/kit") == ("@ui/kit@4.0.0", ["dist/index.js", "package.json"], [])
    assert package(project, "go-mail") == ("example.org/Big/go-mail@v1.1.0", ["mail.go"], [])
    assert package(project, "example.org/v/inner")[0] == "example.org/v@v1.0.0"
    assert package(project, "tiny_json")[0] == "tiny-json@0.3.0"
    with pytest.raises(FieldError, match="go mod download"):
        package(project, "go-mail", tenant="acme")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("far", "uv.lock pins 1: run `uv sync`"),
        ("linked", "not installed"),
        *[(path, "not a package's name") for path in ("../other", "/etc", "a/../..", "C:\\x", "*")],
    ],
)
def test_bad_names(make, name, message):
    project, outside = make(PYTHON), make({"package.json": '{"version": "1"}'}, "outside")
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/linked").symlink_to(outside.root)
    with pytest.raises(FieldError, match=message):
        package(project, name)


def test_imports_reach_into_another_repository(make, shop):
    files = {
        "main.py": "from shop.tax import tax\nimport other\n\n\n"
        "def run():\n    tax(1, other.label())\n"
    }
    workspace = make(files, "client").workspace().reading(others=[shop.workspace()])
    with workspace.view() as view:
        found = cross_edges({"": view.snapshot, **{t.label: t.snapshot for t in view.others}})
    calls = [(near, e.source, far, e.target) for near, e, far in found if e.kind == "calls"]
    assert calls == [("", "main.py::run", "project", "shop/tax.py::tax")]


def test_a_request_reaches_a_route_in_another_repository(make):
    routes = "from flask import Flask\napp = Flask('a')\n"
    routes += (
        "@app.get('/api/items/<id>')\ndef item(id): ...\n@app.get('/<path:p>')\ndef page(p): ...\n"
    )
    server = make({"app.py": routes}, "server")
    client = make({"api.ts": "export function load(id) { return fetch(`/api/items/${id}`) }"})
    with client.workspace().reading(others=[server.workspace()]).view() as view:
        [(_, edge, label)] = cross_edges({"": view.snapshot, "server": view.others[0].snapshot})
    assert (edge.source, label, edge.target) == ("api.ts::load", "server", "app.py::item")


def test_a_package_in_the_lab_s_image(make, docker_engine):
    image = os.environ["SLEUTH_SANDBOX_IMAGE"]
    with closing(connect()) as api:
        container = api.create_container(image, ["true"])["Id"]
        files = {
            f"opt/sleuth/{path[1:]}": text.encode() for path, text in PYTHON.items() if SITE in path
        }
        api.put_archive(container, "/", pack_files(files).getvalue())
        built = api.commit(container)["Id"]
        api.remove_container(container)
        try:
            label, paths, _ = package(make({"a.py": "import pager"}), "pager", lab_image=built)
        finally:
            api.remove_image(built)
    assert (label, paths) == ("the-pager@1.5", ["pager/__init__.py", "pager/core.py"])
