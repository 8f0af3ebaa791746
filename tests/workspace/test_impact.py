"""`impact`, on real git repositories."""

import difflib
import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sleuth.cli.impact import impact as command
from sleuth.errors import FieldError
from sleuth.index.diffs import parse_diff
from sleuth.workspace.impact import dependents, impact

ADDS_THEN_EDITS = (
    "--- /dev/null\n+++ b/../x.py\n@@ -0,0 +0,0 @@\n"
    "--- a/../x.py\n+++ b/../x.py\n@@ -1 +1 @@\n-a\n+b\n"
)


def ids(scopes):
    return [scope.id for scope in scopes]


def broken(found):
    return [(use.name, use.file, use.line, use.reason) for use in found.broken]


def test_an_edit_leads_to_its_dependents_and_their_tests_nearest_first(shop):
    found = impact(shop.edit("shop/tax.py", "amount * RATE", "amount").workspace())
    assert ids(found.changed) == ["shop/tax.py::tax"]
    assert ids(found.affected)[0] == "shop/cart.py::Cart.total"
    assert [(test.name, test.reason) for test in found.tests] == [
        ("test_tax", "calls tax"),
        ("test_total", "calls Cart.total, which leads to tax"),
    ]
    assert found.test_paths() == ["tests/test_tax.py", "tests/test_cart.py"]
    assert (found.broken, found.notes) == ([], [])


def test_a_long_walk_stops_with_a_note_unless_all_is_asked_for(shop, monkeypatch):
    monkeypatch.setattr(dependents, "NEAREST", 1)
    workspace = shop.edit("shop/tax.py", "amount * RATE", "amount").workspace()
    near, whole = impact(workspace), impact(workspace, exhaustive=True)
    assert (len(near.tests), len(whole.tests), whole.notes) == (1, 2, [])
    assert "--all" in near.notes[0]


def test_comments_and_line_ends_bear_on_nothing(shop):
    shop.edit("shop/tax.py", '"""The tax."""', '"""What is due."""\n    # rounded later')
    shop.write({"shop/cart.py": (shop.root / "shop/cart.py").read_bytes().replace(b"\n", b"\r\n")})
    found = impact(shop.workspace())
    assert [(one.name, one.status) for one in found.changed] == [("tax", "comments")]
    assert found.affected == found.tests == []


def test_a_rename_breaks_the_uses_that_were_not_mended(shop):
    shop.edit("shop/tax.py", "def tax(", "def levy(")
    shop.edit("tests/test_tax.py", "label, tax", "label, levy")
    shop.edit("tests/test_tax.py", "assert tax(", "assert levy(")
    shop.edit("shop/cart.py", "class Cart", "# A cart.\nclass Cart")
    found = impact(shop.workspace())
    assert broken(found) == [("tax", "shop/cart.py", n, "was renamed to levy") for n in (1, 7)]
    assert "tests/test_cart.py" in found.test_paths()


def test_a_name_that_is_moved_and_still_exported_is_not_broken(shop):
    shop.write({"shop/names.py": "def label():\n    return 'VAT'\n"})
    shop.edit("shop/tax.py", "def label():\n    return 'VAT'", "from shop.names import label")
    assert impact(shop.workspace()).broken == []


def test_a_deleted_module_breaks_its_importers(shop):
    (shop.root / "shop/cart.py").unlink()
    places = {use[:3] for use in broken(impact(shop.workspace()))}
    assert {("Cart", "tests/test_cart.py", 1), ("Cart", "tests/test_cart.py", 5)} <= places


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        (
            "amount, country, day",
            {"shop/cart.py": "now needs day", "tests/test_tax.py": "now needs day"},
        ),
        ("amount, region", {"tests/test_tax.py": "no longer takes country"}),
        ("amount, *, country", {"shop/cart.py": "is passed 2 by position, and now takes 1"}),
        ("amount: dict[str, int], country, day=(1, 2)", {}),
        ("*parts, **more", {}),
    ],
)
def test_a_call_is_broken_only_if_it_no_longer_fits(shop, parameters, expected):
    found = impact(shop.edit("shop/tax.py", "amount, country", parameters).workspace())
    assert {use.file: use.reason for use in found.broken} == expected


@pytest.mark.parametrize(
    ("path", "text", "more"),
    [
        (
            "a.ts",
            "function f(a: Map<string, number>@) {}\nfunction g() { f(x(1, 2)); }",
            ", b: string",
        ),
        ("a.go", 'package a\nfunc f(a string@) {}; func g() { f("1, 2") }', ", b int"),
        (
            "a.rs",
            'struct S; impl S { fn f(&self, a: &\'a str@) {}\nfn g(&self) { self.f(""); } }',
            ", b: u8",
        ),
        ("A.java", "class A { void f(int a@) {}\nvoid g() { f(1); } }", ", int b"),
    ],
)
def test_signatures_in_other_languages(make, path, text, more):
    project = make({path: text.replace("@", "")}).commit().write({path: text.replace("@", more)})
    assert broken(impact(project.workspace())) == [("f", path, 2, "now needs b")]


def test_a_commit_a_range_and_a_diff_agree(shop):
    shop.git("tag", "v1")
    shop.edit("shop/tax.py", "def tax(", "def levy(").commit()
    shown, workspace = shop.git("show", "--color=always").decode(), shop.workspace()
    results = [impact(workspace, rev) for rev in ("HEAD", "v1..HEAD", "v1...main")]
    results.append(impact(workspace, diff=shown.replace("\n", "\r\n")))
    shop.git("checkout", "v1")
    results.append(impact(workspace, diff=shown))
    assert "applied to a copy" in results[-1].notes[0]
    shop.write({"shop/tax.py": "other = 1\n"})
    results.append(impact(workspace, diff=shown))
    assert "its commit was read" in results[-1].notes[0]
    assert len(results[0].broken) == 4
    for found in results[1:]:
        assert (found.changed, found.broken) == (results[0].changed, results[0].broken)
        assert found.tests == results[0].tests


def test_what_the_graph_cannot_know_is_said_and_secrets_stay_out(shop):
    shop.write({"settings.toml": "debug = false\n", "uv.lock": "x", ".env": "KEY=hunter2hunter2"})
    found = impact(shop.workspace())
    assert "depends on .env, settings.toml, uv.lock" in found.notes[0]
    assert "hunter2" not in found.model_dump_json()
    assert impact(shop.commit().workspace()).notes == []


def test_markdown_keeps_a_repository_s_text_as_text(shop):
    shop.write({"shop/`<img src=x>@team.py": "x = 1\n"})
    assert "- `` shop/`<img src=x>@team.py:1 ``" in impact(shop.workspace()).markdown()


def test_coverage_says_what_really_ran(shop, tmp_path):
    file = tmp_path / ".coverage"
    with closing(sqlite3.connect(file)) as data:
        data.executescript("""
            CREATE TABLE file (id, path); INSERT INTO file VALUES (1, '/ci/work/shop/tax.py');
            CREATE TABLE context (id, context);
            CREATE TABLE arc (file_id, context_id, fromno, tono);
            INSERT INTO context VALUES (1, ''), (2, 'tests/test_tax.py::test_label[a.b]|run');
            CREATE TABLE line_bits (file_id, context_id, numbits);
            INSERT INTO line_bits VALUES (1, 1, x'12'), (1, 2, x'40');
        """)
    found = impact(shop.edit("shop/tax.py", "amount * RATE", "0").workspace(), coverage=file)
    assert [(test.name, test.reason) for test in found.tests] == [("test_label", "ran tax")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rev": "nope"}, "no revision 'nope'"),
        ({"rev": "--output=x"}, "is not a revision"),
        ({"rev": "HEAD..--all"}, "is not a revision"),
        ({"rev": "HEAD:shop/tax.py"}, "is not a revision"),
        ({"diff": "hello"}, "not a unified diff"),
        (
            {"diff": "--- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -1 +1 @@\n-a\n+b\n"},
            "not apply to shop/tax.py",
        ),
        ({"diff": "--- a/../x.py\n+++ b/../x.py\n@@ -1 +1 @@\n-a\n+b\n"}, "not apply to ../x.py"),
        ({"diff": ADDS_THEN_EDITS}, "not apply to ../x.py"),
        ({"coverage": __file__}, "not a coverage.py file"),
    ],
)
def test_bad_input(shop, arguments, message):
    (shop.root.parent / "x.py").write_text("a\n")
    with pytest.raises(FieldError, match=message):
        impact(shop.workspace(), **arguments)


def test_the_command_prints_test_paths_from_the_current_folder(shop, monkeypatch, capsys):
    monkeypatch.chdir(shop.edit("shop/tax.py", "'VAT'", "'Tax'").root / "shop")
    command(tests=True)
    assert capsys.readouterr().out == "../tests/test_tax.py\n"
    command(as_json=True)
    assert {"changed", "affected", "tests", "broken", "entries"} <= json.loads(
        capsys.readouterr().out
    ).keys()


def test_a_route_is_reached_and_a_client_s_tests_are_left_out(make):
    route = (
        "from flask import Flask\napp = Flask('a')\n@app.get('/api/items')\ndef items(): return @@"
    )
    project = make(
        {
            "app.py": route.replace("@@", "1"),
            "api.ts": "export function load() { return fetch('/api/items') }",
            "api.spec.ts": "import { load } from './api'\nit('loads all', () => { load() })",
        }
    )
    found = impact(project.commit().write({"app.py": route.replace("@@", "2")}).workspace())
    assert [(way.kind, way.name) for way in found.entries] == [("route", "GET /api/items")]
    assert (ids(found.affected), found.tests) == (["api.ts::load"], [])
    assert "such as api.spec.ts" in found.notes[0]


def test_a_folder_with_no_git(make):
    with pytest.raises(FieldError, match="not in a git checkout"):
        impact(make({"a.py": "a = 1"}).workspace())


LINES = st.lists(st.sampled_from(["a", "b", "", "-- x", "++ y", "@@ -1 +1 @@", " c"]), max_size=12)


@given(LINES, LINES, st.integers(0, 3))
def test_a_diff_applies_in_both_directions(old, new, context):
    diff = "\n".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context, lineterm=""))
    files = parse_diff(diff)
    assert [file.path for file in files] == (["f"] if old != new else [])
    for file in files:
        assert (file.apply(old), file.apply(new, reverse=True)) == (new, old)
