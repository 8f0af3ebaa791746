import pytest

from sleuth.query.bounds import QueryError
from tests.query.helpers import look_up, named, names, scopes, step, where, write


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([named("Cart.total")], ["Cart.total"]),
        ([named("shop.tax.rate")], ["rate"]),
        ([named("charge")], ["Gateway.charge", "CardGateway.charge", "VoucherGateway.charge"]),
        ([named("art.total")], []),
        ([named("rate"), step("callers")], ["add_tax"]),
        ([named("rate"), step("callers", depth=2)], ["add_tax", "Cart.total"]),
        ([named("add_tax"), step("callees")], ["rate"]),
        ([named("RATES"), step("consumers")], ["rate"]),
        ([named("Gateway"), step("subclasses")], ["CardGateway", "VoucherGateway"]),
        ([named("CardGateway"), step("bases")], ["Gateway"]),
        ([named("CardGateway.charge"), step("overrides")], ["Gateway.charge"]),
        (
            [named("Gateway.charge"), step("overridden_by")],
            ["CardGateway.charge", "VoucherGateway.charge"],
        ),
        ([named("Cart.add"), step("parent")], ["Cart"]),
        (
            [named("Cart"), step("children"), where(kind="method")],
            ["Cart.__init__", "Cart.add", "Cart.total"],
        ),
        ([named("Cart"), step("callees")], ["add_tax"]),
        ([where(decorators="route")], ["pay", "health"]),
        (
            [where(decorators="route"), step("exclude", fields={"decorators": "login_required"})],
            ["health"],
        ),
        ([where(file={"glob": "**/*.ts"}, kind="function")], ["formatPrice", "priceLabel"]),
        ([where(name={"regex": "^add"}, language="python")], ["Cart.add", "add_tax"]),
        ([where(name=["pay", "rate"])], ["rate", "pay"]),
        ([where(name="RATE")], []),
        ([where(is_test=True, kind="function")], ["test_total_includes_tax"]),
        (
            [
                where(kind="class"),
                step("exclude", fields={"base_names": "Gateway", "kind": "class"}),
            ],
            ["Cart", "Gateway"],
        ),
        ([named("rate"), step("union", other={"steps": [named("pay")]})], ["rate", "pay"]),
        (
            [named("charge"), step("minus", other={"steps": [where(docstring="")]})],
            ["CardGateway.charge"],
        ),
        (
            [named("charge"), step("intersect", other={"steps": [where(start_line=7)]})],
            ["Gateway.charge"],
        ),
    ],
)
def test_steps_give_the_right_scopes(host, steps, expected):
    assert names(scopes(host, *steps)) == expected


def test_a_caller_comes_with_the_line_of_its_call(host):
    (found,) = scopes(host, named("add_tax"), step("callers")).rows
    (via,) = found.vias
    assert (via.scope.name, via.file, via.lines) == ("add_tax", "shop/cart.py", (17,))
    assert (via.certainty, via.depth) == ("resolved", 1)


def test_a_name_match_is_counted_but_listed_only_on_request(host):
    sure = scopes(host, named("VoucherGateway.charge"), step("callers"))
    assert [(f.scope.name, f.vias[0].certainty) for f in sure.rows] == [("checkout", "dispatch")]
    assert "1 unresolved site with the same name" in str(sure)
    wider = scopes(host, named("VoucherGateway.charge"), step("callers", candidates=True))
    assert [(f.scope.name, f.vias[0].certainty) for f in wider.rows][1] == ("retry", "candidate")


def test_a_chain_is_as_certain_as_its_weakest_edge(host):
    rows = scopes(host, named("VoucherGateway.charge"), step("callers", depth=2)).rows
    assert {f.scope.name: f.vias[0].certainty for f in rows}["pay"] == "dispatch"


def test_a_cycle_ends(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": "def a():\n    b()\ndef b():\n    a()\n"}))
    assert names(scopes(host, named("a"), step("callers", depth=10))) == ["b", "a"]


def test_a_filter_after_a_search_applies_before_the_cut(host):
    found = scopes(host, step("search", text="tax", top_k=1), where(is_test=True, kind="function"))
    assert names(found) == ["test_total_includes_tax"]


def test_a_limit_reports_the_total(host):
    assert "Cut from 3" in str(scopes(host, named("charge"), step("limit", n=1)))


def test_a_long_result_is_cut_and_keeps_its_total(tmp_path, open_host, monkeypatch):
    monkeypatch.setattr("sleuth.query.plans.MAX_ROWS", 1000)
    code = "".join(f"def f{n}():\n    pass\n" for n in range(1200))
    receipt = scopes(open_host(write(tmp_path, {"a.py": code})), where(kind="function"))
    assert (receipt.total, len(receipt.rows)) == (1200, 1000)
    assert "Only the first 1000" in str(receipt)
    assert (receipt.cut, receipt.total_is_exact) == (True, True)


def test_no_callers_of_a_missing_name_is_not_passed_off_as_a_fact(host):
    receipt = str(scopes(host, named("add_taxes"), step("callers")))
    assert "Did you mean 'add_tax'?" in receipt
    assert "proves nothing" in receipt


def test_named_finds_inherited_members_and_public_names(tmp_path, open_host):
    code = "class Base:\n    def run(self): ...\nclass Job(Base): ...\n"
    host = open_host(write(tmp_path, {"pkg/__init__.py": "", "pkg/jobs.py": code}))
    assert names(inherited := scopes(host, named("Job.run"))) == ["Base.run"]
    assert "inherited" in str(inherited)
    assert names(scopes(host, named("pkg.Job"))) == ["Job"]


def test_implementations_come_before_overload_stubs(tmp_path, open_host):
    code = "from typing import overload\n@overload\ndef f(a: int): ...\ndef f(a):\n    return a\n"
    rows = scopes(open_host(write(tmp_path, {"a.py": code})), named("f")).rows
    assert [found.scope.start_line for found in rows] == [4, 2]


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"decorator": "x"}, "Did you mean 'decorators'"),
        ({"type": "class"}, "Did you mean 'kind'"),
        ({"kind": "func"}, "Did you mean 'function'"),
        ({"name": {"contain": "x"}}, "Did you mean 'contains'"),
        ({"is_test": "no"}, "takes a bool"),
        ({"name": {"regex": "("}}, "not a regular expression"),
    ],
)
def test_a_wrong_filter_names_the_right_one(host, fields, hint):
    with pytest.raises(QueryError, match=hint):
        scopes(host, where(**fields))


def test_a_filter_on_a_missing_file_says_so(host):
    assert "Did you mean 'shop/tax.py'?" in str(scopes(host, where(file="tax.py")))


def test_grep_gives_lines_and_their_scopes_with_tests_last(host):
    hits = look_up(host, "grep", pattern=r"\.total\(").rows
    assert [(hit.file, hit.line, hit.scope.name) for hit in hits] == [
        ("shop/cart.py", 21, "checkout"),
        ("tests/test_cart.py", 7, "test_total_includes_tax"),
    ]


def test_grep_matches_within_one_line(host):
    assert [hit.line for hit in look_up(host, "grep", pattern=r"^\s*def rate").rows] == [6]


def test_a_public_name_means_what_the_package_exports(tmp_path, open_host):
    files = {
        "pkg/__init__.py": "from .util import make\n",
        "pkg/util.py": "def make(): ...\n",
        "pkg/app.py": "class Pkg:\n    def make(self): ...\n",
    }
    assert names(scopes(open_host(write(tmp_path, files)), named("pkg.make"))) == ["make"]


def test_a_walk_from_every_scope_says_so(host):
    assert "started from every scope" in str(scopes(host, step("callers")))


def test_a_folder_at_the_root_is_not_mixed_with_a_deeper_namesake(tmp_path, open_host):
    host = open_host(write(tmp_path, {"src/a.py": "x = 1\n", "demo/src/b.py": "x = 1\n"}))
    assert look_up(host, "files", glob="src/").rows == ["src/a.py"]


def test_grep_takes_a_broken_pattern_as_text_and_says_so(host):
    receipt = look_up(host, "grep", pattern="add_tax(", file="shop")
    assert receipt.total == 2
    assert "plain text" in str(receipt)


def test_grep_and_read_number_lines_as_an_editor_does(tmp_path, open_host):
    (tmp_path / "a.py").write_bytes('x = "\u2028"\r\n\x0c\r\ndef f():\r\n    pass\r\n'.encode())
    host = open_host(tmp_path)
    (hit,) = look_up(host, "grep", pattern="^def f").rows
    assert (hit.line, hit.scope.start_line) == (3, 3)
    assert look_up(host, "read", file="a.py", start=3, end=99).rows[0].text == "def f():\n    pass"


@pytest.mark.parametrize("pattern", ["(a|aa)+$", "((a{1000}){1000}){1000}", "a" * 1001])
def test_a_costly_pattern_is_refused(tmp_path, open_host, monkeypatch, pattern):
    monkeypatch.setattr("sleuth.query.bounds.PATTERN_SECONDS", 0.1)
    host = open_host(write(tmp_path, {"a.txt": "a" * 80 + "!"}))
    with pytest.raises(QueryError, match="pattern"):
        look_up(host, "grep", pattern=pattern)


@pytest.mark.parametrize("file", ["../outside.txt", "shop/../../outside.txt"])
def test_read_stays_in_the_index(repo, host, file):
    (repo.parent / "outside.txt").write_text("private")
    with pytest.raises(QueryError, match="No indexed file"):
        look_up(host, "read", file=file)


def test_files_imports_and_overview(host):
    assert look_up(host, "files", glob="*.ts").rows == ["web/price.ts"]
    imports = look_up(host, "imports", file="shop/payments.py").rows
    assert [(i.module, i.line, i.origin) for i in imports] == [("os", 3, "stdlib")]
    (overview,) = look_up(host, "overview").rows
    assert (overview.languages["python"], overview.folders["shop"]) == (6, 5)
    assert "Gateway" in [scope.name for scope in overview.central]


def test_a_method_declared_apart_from_its_type_is_its_child(tmp_path, open_host):
    files = {
        "door.go": "package house\ntype Door struct{}\n",
        "open.go": "package house\nfunc (d *Door) Open() {}\n",
        "grid.rs": "struct Grid;\nimpl Grid { fn draw(&self) {} }\n",
    }
    host = open_host(write(tmp_path, files))
    for owner, method in (("Door", "Door.Open"), ("Grid", "Grid.draw")):
        assert names(scopes(host, named(owner), step("children"))) == [method]
        assert names(scopes(host, named(method), step("parent"))) == [owner]


@pytest.mark.parametrize(
    "files",
    [
        {
            "include/foo.h": "class Foo { public: void bar(); };\nvoid helper();\n",
            "src/foo.cpp": '#include "foo.h"\nvoid helper() {}\nvoid Foo::bar() { helper(); }\n',
        },
        {
            "Cargo.toml": '[package]\nname = "shapes"\n',
            "src/lib.rs": "mod far;\npub struct Foo;\n",
            "src/far/mod.rs": "fn helper() {}\nimpl crate::Foo { fn bar(&self) { helper() } }\n",
        },
        {
            "foo.go": "package p\ntype Foo int\n",
            "bar.go": "package p\nfunc helper() {}\nfunc (f Foo) bar() { helper() }\n",
        },
    ],
    ids=["cpp", "rust", "go"],
)
def test_a_type_owns_the_members_that_another_file_defines(tmp_path, open_host, files):
    host = open_host(write(tmp_path, files))
    there = where(file=list(files)[-1])
    (bar,) = scopes(host, named("Foo"), step("children"), there).rows
    assert bar.scope.name == "bar"
    assert names(scopes(host, named("bar"), there, step("parent"))) == ["Foo"]
    assert names(scopes(host, named("Foo"), step("callees"))) == ["helper"]
