"""What makes results easy to read and to cite."""

import pytest

from sleuth.query.render.page import Showing
from sleuth.query.rows import Found
from tests.query.helpers import look_up, named, scopes, step, where, write
from tests.query.test_host import function, show


def numbers(text):
    return [int(line.split()[0]) for line in text.split("\n") if line[:1].isdigit()]


def test_a_line_keeps_its_indent_in_any_excerpt(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": "class A:\n    def f(self):\n        return 1\n"}))
    show(host, look_up(host, "read", file="a.py", start=3, end=3))
    assert host.take().endswith("\n3         return 1")


def test_a_function_seen_in_part_is_then_shown_in_one_piece(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": function("f", 40)}))
    show(host, look_up(host, "grep", pattern="x_(9|30) "), around=2)
    host.take()
    show(host, scopes(host, named("f")))
    assert numbers(host.take(5_000)) == list(range(1, 42))


def test_a_function_seen_whole_is_not_repeated_in_a_wider_excerpt(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": function("f", 9) + function("g", 9)}))
    show(host, scopes(host, named("f")))
    host.take()
    show(host, look_up(host, "read", file="a.py"))
    assert numbers(host.take()) == list(range(11, 21))


def test_a_few_lines_between_two_results_are_shown_so_that_one_range_cites_both(
    tmp_path, open_host
):
    code = function("f", 2) + "\nprint(1)\nprint(2)\n\n" + function("g", 2)
    host = open_host(write(tmp_path, {"a.py": code}))
    show(host, scopes(host, where(name=["f", "g"])))
    assert numbers(host.take()) == [1, 2, 3, 5, 6, 8, 9, 10]
    assert host.evidence.lines["a.py"] >= {5, 6}


def test_the_best_hits_are_whole_and_the_rest_are_signatures(tmp_path, open_host):
    host = open_host(write(tmp_path, {f"m{n}.py": function(f"f{n}", 70) for n in range(8)}))
    found = scopes(host, where(kind="function")).rows
    hits = [Found(row.scope, 1, strength=1 - n / 10) for n, row in enumerate(found)]
    host.show(Showing(hits, []))
    host.take(4_800)
    assert [len(host.evidence.lines[f"m{n}.py"]) for n in range(8)] == [71] * 3 + [1] * 5


def test_grep_can_leave_out_tests_and_folders(tmp_path, open_host):
    rust = "fn f() { needle(); }\n#[cfg(test)]\nmod tests {\n#[test]\nfn t() { needle(); }\n}\n"
    files = {"src/lib.rs": rust, "tests/test_a.py": "needle\n", "docs/a.md": "needle\n"}
    host = open_host(write(tmp_path, files))

    def places(**options):
        receipt = look_up(host, "grep", pattern="needle", **options)
        assert receipt.total == len(receipt.rows)
        return [(hit.file, hit.line) for hit in receipt.rows]

    assert places(tests=False) == [("src/lib.rs", 1), ("docs/a.md", 1)]
    assert places(tests=False, exclude="*.md") == [("src/lib.rs", 1)]
    assert places(file=["docs", "tests"]) == [("tests/test_a.py", 1), ("docs/a.md", 1)]


@pytest.mark.parametrize(
    ("steps", "cut"),
    [
        ([named("charge")], False),
        ([named("charge"), step("limit", n=3)], False),
        ([named("charge"), step("limit", n=2)], True),
        ([named("charge"), step("limit", n=1), step("callers")], True),
        ([step("search", text="tax", top_k=2)], True),
    ],
)
def test_evidence_records_whether_a_result_was_cut(host, steps, cut):
    scopes(host, *steps)
    host.printed("2\n")
    host.take(program="print(len(found))")
    seen = host.evidence.receipts["q1"]
    assert (seen.receipt.cut, seen.printed_from_cut) == (cut, cut)


def test_a_constant_is_whole_though_hits_on_the_same_page_hold_its_lines(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": "KINDS = {\n" + "    'k',\n" * 5 + "    'k'}\n"}))
    show(host, scopes(host, named("KINDS")))
    show(host, look_up(host, "grep", pattern="'k'"))
    assert numbers(host.take())[:7] == list(range(1, 8))


def test_a_few_lines_that_are_read_again_are_shown_again(host):
    for _ in range(2):
        show(host, look_up(host, "read", file="shop/tax.py", start=11, end=12))
        assert numbers(host.take()) == [11, 12]


def test_an_outline_leaves_out_the_licence(tmp_path, open_host):
    code = "# Copyright A\n# All rights reserved.\nimport os\n" + function("f", 80)
    host = open_host(write(tmp_path, {"a.py": code}))
    show(host, scopes(host, where(kind="module")))
    assert numbers(host.take()) == [3, 4]


def test_grep_names_the_listed_file_that_is_missing_and_searches_the_rest(tmp_path, open_host):
    host = open_host(write(tmp_path / "r", {"a.py": "needle = 1\n"}))
    receipt = look_up(host, "grep", pattern="needle", file=["a.py", "MANIFEST.in"])
    assert [hit.file for hit in receipt.rows] == ["a.py"]
    assert "MANIFEST.in" in str(receipt.notes)


def test_a_folder_is_not_hidden_by_a_script_of_its_name(tmp_path, open_host):
    files = {"kitty/a.py": "needle = 1\n", "ssh/kitty": "#!/bin/sh\necho needle\n"}
    host = open_host(write(tmp_path / "r", files))
    for wanted, found in (("kitty", "kitty/a.py"), ("ssh/kitty", "ssh/kitty")):
        receipt = look_up(host, "grep", pattern="needle", file=wanted)
        assert [hit.file for hit in receipt.rows] == [found]
