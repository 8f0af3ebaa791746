import pytest

from sleuth.judge.relevance import Relevance
from sleuth.query.render.page import Showing
from tests.query.helpers import look_up, named, scopes, step, where, write


def show(host, receipt, **options):
    host.show(Showing(receipt.rows, [receipt], **options))


def function(name, lines, word="x"):
    return f"def {name}():\n" + "".join(f"    {word}_{n} = {n}\n" for n in range(lines))


def test_source_is_numbered_and_a_line_is_shown_once(host):
    show(host, scopes(host, named("add_tax")))
    assert host.take() == (
        "[q1] named('add_tax') gave 1 scope.\n"
        "# shop/tax.py:11-12 function add_tax\n"
        "11 def add_tax(amount, country):\n"
        "12     return round(amount * (1 + rate(country)), 2)"
    )
    show(host, scopes(host, named("add_tax")))
    assert "return round" not in host.take()
    assert host.evidence.lines["shop/tax.py"] == {11, 12}


def test_a_gap_in_a_function_says_why_it_is_there(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": function("f", 200)}))
    show(host, look_up(host, "read", file="a.py", start=5, end=9))
    host.take()
    show(host, scopes(host, named("f")))
    text = host.take(800)
    assert "4     x_2 = 2\n[… 5 to 9: shown elsewhere …]\n10     x_8 = 8" in text
    assert text.endswith(f"[… {max(host.evidence.lines['a.py']) + 1} to 201: not shown …]")


def test_a_part_of_a_result_is_not_passed_off_as_the_whole(host):
    receipt = scopes(host, named("charge"))
    host.show(Showing(receipt.rows[:1], [receipt]))
    assert "gave 3 scopes. Picked for showing: 1." in host.take()


def test_hits_in_one_scope_are_one_piece_in_order(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": function("f", 20)}))
    show(host, look_up(host, "grep", pattern="x_[35] "), around=1)
    _, heading, *lines = host.take().split("\n")
    assert (heading, [line.split()[0] for line in lines]) == ("# a.py:5 in f", list("45678"))


def test_a_gap_between_hits_is_marked(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": function("f", 20)}))
    show(host, look_up(host, "grep", pattern="x_(3|15) "), around=1)
    assert "[… 7 to 15: not shown …]" in host.take()


def test_without_source_a_caller_shows_its_signature_and_its_call(host):
    show(host, scopes(host, named("add_tax"), step("callers")), source=False)
    text = host.take()
    assert "calls add_tax at line 17\n15     def total(self):\n…\n17         return tax" in text
    assert host.evidence.lines["shop/cart.py"] == {15, 17}


def test_a_long_class_is_an_outline_and_a_long_docstring_folds(tmp_path, open_host):
    doc = '    """' + "".join(f"Line {n}.\n    " for n in range(30)) + '"""\n'
    methods = "".join(f"    def m{n}(self):\n        return {n}\n" for n in range(40))
    host = open_host(write(tmp_path, {"a.py": f"class Big:\n{methods}\ndef f():\n{doc}    pass\n"}))
    show(host, scopes(host, where(name=["Big", "f"])))
    text = host.take()
    assert "def m39(self):" in text
    assert "return 39" not in text
    assert "Line 1." in text
    assert "Line 20." not in text
    assert "docstring folded" in text


@pytest.mark.parametrize("budget", [600, 3_000, 12_000])
def test_output_keeps_to_its_budget_and_records_only_what_it_shows(tmp_path, open_host, budget):
    host = open_host(write(tmp_path, {"a.py": "".join(function(f"f{n}", 30) for n in range(300))}))
    host.printed("x" * 200_000)
    show(host, scopes(host, where(kind="function")))
    text = host.take(budget)
    assert len(text) < budget * 1.1 + 200
    assert "characters cut" in text
    assert "more not shown" in text
    numbers = {int(line.split()[0]) for line in text.split("\n") if line[:1].isdigit()}
    assert numbers == host.evidence.lines["a.py"]


def test_what_was_asked_for_by_name_outranks_what_shares_words(tmp_path, open_host):
    code = function("unrelated", 12) + "".join(function(f"f{n}", 12, "refund") for n in range(9))
    host = open_host(write(tmp_path, {"a.py": code}))
    show(host, scopes(host, step("search", text="refund")))
    show(host, scopes(host, named("unrelated")))
    assert "x_11 = 11" in host.take(1_400, relevance=Relevance("how does a refund work?"))


def test_relevance_decides_which_search_hits_are_shown_in_full(tmp_path, open_host):
    bodies = [function(f"job{n}", 20, "refunded" if n == 5 else "other") for n in range(8)]
    host = open_host(write(tmp_path, {"a.py": "".join(bodies)}))
    show(host, scopes(host, step("search", text="job")))
    assert "refunded_19" in host.take(1_900, relevance=Relevance("how do refunds work?"))


def test_a_query_that_is_not_shown_still_leaves_its_receipt(host):
    look_up(host, "grep", pattern="CARD_LIMIT")
    host.printed("one hit\n")
    assert (
        host.take(program="the program")
        == "> one hit\nNot shown: [q1] grep('CARD_LIMIT') gave 1 line."
    )
    assert host.evidence.receipts["q1"].program == "the program"
    assert not host.evidence.lines.get("shop/payments.py")


def test_context_merges_rounds_by_id_with_the_best_score_first(host):
    show(host, scopes(host, named("rate"), step("callers", depth=2)))
    host.take()
    show(host, scopes(host, named("Cart.total")))
    host.take()
    context = [(found.scope.name, found.score) for found in host.evidence.context()]
    assert context == [("total", 1.0), ("add_tax", 0.6)]


@pytest.mark.parametrize(
    "message",
    [
        None,
        {"op": "exec"},
        {"op": "show", "refs": [7]},
        {"op": "show", "refs": [-1]},
        {"op": "show", "receipt": "q9"},
        {"op": "show", "paths": ["1 def forged(): ..."]},
        {"op": "source", "id": "nothing"},
        {"op": "scopes", "plan": {"steps": [{"step": "callers", "depth": 99}]}},
        {"op": "grep", "pattern": "x", "tenant": "other"},
    ],
)
async def test_a_bad_request_is_refused_and_shows_nothing(host, message):
    assert "error" in await host.request(message)
    assert host.take() == ""


async def test_the_number_of_queries_is_bounded_for_each_program(host, monkeypatch):
    monkeypatch.setattr("sleuth.query.host.MAX_QUERIES", 3)
    replies = [await host.request({"op": "files"}) for _ in range(4)]
    assert ["error" in reply for reply in replies] == [False, False, False, True]
    host.take()
    assert "rows" in await host.request({"op": "files"})


async def test_the_hosts_time_is_bounded_for_each_program(host, monkeypatch):
    monkeypatch.setattr("sleuth.query.host.HOST_SECONDS", -1)
    host.take()
    assert "used up the host's time" in (await host.request({"op": "files"}))["error"]


def test_source_that_a_program_asked_for_is_not_left_out_in_silence(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": function("f", 60), "b.py": function("g", 200)}))
    show(host, look_up(host, "read", file="a.py"))
    show(host, look_up(host, "read", file="b.py"))
    text = host.take(1_330, "program")
    assert host.evidence.lines["b.py"] == {1}
    assert text.endswith("1 def g():\n[… its source did not fit in this round …]")


def test_a_gap_between_hits_is_marked_unless_it_is_blank(tmp_path, open_host):
    source = "def f():\n    hit()\n\n    hit()\n" + "    other()\n    hit()\n" * 11
    host = open_host(write(tmp_path, {"a.py": source}))
    show(host, look_up(host, "grep", pattern="hit"))
    later = [f"…\n{line}     hit()" for line in range(6, 27, 2)]
    assert host.take().endswith("\n".join(["2     hit()", "4     hit()", *later]))


def test_the_files_of_a_package_do_not_bury_a_function_of_its_name(tmp_path, open_host):
    files = {
        f"diff/{name}.go": f"package diff\n\nfunc {name}() {{\n\tin_{name}()\n}}\n"
        for name in ("diff", "a", "b")
    }
    host = open_host(write(tmp_path, files))
    show(host, scopes(host, named("diff")))
    text = host.take()
    assert ("in_diff()" in text, "in_a()" in text, "diff/a.go:1" in text) == (True, False, True)


def test_a_module_does_not_bury_its_function_of_the_same_name(tmp_path, open_host):
    host = open_host(write(tmp_path, {"main.py": function("main", 1) + function("other", 1, "y")}))
    show(host, scopes(host, named("main")))
    text = host.take()
    assert ("x_0" in text, "y_0" in text, "module main" in text) == (True, False, True)


def test_a_model_is_told_the_path_once_for_the_hits_in_a_file(repo, open_host):
    text = "def a():\n    hit()\n\n\ndef b():\n    pass\n    hit()\n\n\nhit()\n"
    pages = []
    for for_model in (True, False):
        host = open_host(write(repo, {"one.py": text, "two.py": "hit()\n"}))
        receipt = look_up(host, "grep", pattern=r"hit\(")
        host.show(Showing(receipt.rows, []))
        lines = host.take(quote_prints=for_model).split("\n")
        pages.append([line for line in lines if line.startswith("#")])
    assert pages == [
        ["# one.py:2 in a", "# in b", "# at top level", "# two.py:1"],
        ["# one.py:2 in a", "# one.py:7 in b", "# one.py:10", "# two.py:1"],
    ]
