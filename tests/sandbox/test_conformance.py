"""What a program can count on, in either sandbox. Docker's CPython is the reference for Monty."""

import textwrap

import pytest

from sleuth.resources import asset_folder
from sleuth.sandbox.hints import COMMON_MODULES

pytestmark = pytest.mark.asyncio(loop_scope="module")

SET_UP = """
def named(name): return rag.scope().named(name)
def names(scopes): return sorted(s.id.split("::")[-1] for s in scopes)
def none(): return named("health").callers()
def two(): return named("Gateway").subclasses()
"""


async def check(run, table):
    """Each line of the table is `expression -> what it prints`."""
    assert (await run(SET_UP)).error is None
    wrong = []
    for row in table.strip().split("\n"):
        code, value = (part.strip() for part in row.rsplit(" -> ", 1))
        ran = await run(f"print({code})")
        if (ran.error or ran.printed) != value:
            wrong.append(f"{code} gave {ran.error or ran.printed}, not {value}")
    assert not wrong, "\n".join(wrong)


async def printed(run, code):
    await run(SET_UP)
    ran = await run(textwrap.dedent(code))
    assert ran.error is None
    return ran.printed


async def test_every_step_of_a_query(run):
    await check(
        run,
        """
        names(rag.scope().where(kind="class", file={"glob": "*/cart.py"})) -> ['Cart']
        names(rag.scope().where(name={"rate", "pay"})) -> ['pay', 'rate']
        names(rag.scope().where(kind="class").exclude(name={"contains": "Gate"})) -> ['Cart']
        names(rag.scope().where(kind="class", file=rag.files("*/cart.py"))) -> ['Cart']
        rag.scope().search("voucher gateway", top_k=1, mode="lexical")[0].file -> shop/payments.py
        names(named("rate").callers()) -> ['add_tax']
        names(named("rate").callers(depth=2)) -> ['Cart.total', 'add_tax']
        "retry" in named("Gateway.charge").callers(candidates=True) -> True
        names(named("add_tax").callees()) -> ['rate']
        names(named("RATES").consumers()) -> ['rate']
        names(named("rate").dependencies()) -> ['RATES']
        names(named("Gateway").subclasses(depth=2)) -> ['CardGateway', 'VoucherGateway']
        names(named("CardGateway").bases()) -> ['Gateway']
        names(named("CardGateway.charge").overrides()) -> ['Gateway.charge']
        len(named("Gateway.charge").overridden_by()) -> 2
        names(named("Gateway").children()) -> ['Gateway.charge']
        names(named("Cart.add").parent()) -> ['Cart']
        names(named("pay").union(named("rate"))) -> ['pay', 'rate']
        names(two().intersect(named("CardGateway").first())) -> ['CardGateway']
        names(two().minus(["shop/payments.py::CardGateway"])) -> ['VoucherGateway']
        len(two() | named("pay")), len(two() & none()), len(two() - two()[:1]) -> 3 0 1
        len(two().limit(1)), two().count(), none().first() -> 1 2 None
        type(two().execute()) is list -> True
        """,
    )


async def test_queries_start_from_scopes_ids_lists_and_hits(run):
    await check(
        run,
        """
        names(rag.scope(named("rate").first())) -> ['rate']
        names(rag.scope("shop/tax.py::rate")) -> ['rate']
        names(rag.scope([named("rate"), {named("pay")[0]}])) -> ['pay', 'rate']
        names(rag.scope(rag.grep("CARD_LIMIT", file="*.py"))) -> ['CardGateway.charge']
        rag.scope([]).count() -> 0
        names(named("rate").first().callers()) -> ['add_tax']
        names(named("Gateway")[0].children()) -> ['Gateway.charge']
        """,
    )


async def test_rows_have_their_fields(run):
    assert await printed(
        run,
        """
        s = named("rate").first()
        print(s.id, s.name, s.kind, s.file, s.start_line, s.end_line, s.language, s.is_test, s.via)
        print(s, s.source().split("\\n")[0], s.docstring[:12], "country" in s.signature)
        print(len(named("pay")[0].decorators), named("CardGateway")[0].base_names)
        v = s.callers()[0].via
        print(v.scope == s, v.file, v.line, v.lines, v.kind, v.certainty, v.depth)
        print(len({s, named("rate")[0], v.scope}), s != named("pay")[0], s == s.id)
        h = rag.grep("RATES.get")[0]
        print(h.file, h.line, h.text.strip(), h.scope.name)
        e = rag.read("shop/tax.py", 3, 3)
        print(e.file, e.start_line, e.end_line, e.text.strip(), "FR" in e, str(e) == e.text)
        i = rag.imports("shop/payments.py")[0]
        print(i.module, i.file, i.line, i.origin)
        o = rag.overview()
        print("python" in o.languages, len(o.folders) > 0, o.central[0].file[:4])
        """,
    ) == textwrap.dedent(
        """\
        shop/tax.py::rate rate function shop/tax.py 6 8 python False None
        <function shop.tax.rate shop/tax.py:6-8> def rate(country): The tax rate True
        2 ['Gateway']
        True shop/tax.py 12 [12] calls resolved 1
        1 True False
        shop/tax.py 8 return RATES.get(country, 0.0) rate
        shop/tax.py 3 3 RATES = {"FR": 0.2, "DE": 0.19} True True
        os shop/payments.py 3 stdlib
        True True shop"""
    )


async def test_an_empty_query_is_false_in_every_expression(run):
    await check(
        run,
        """
        not none(), not two(), not not none() -> True False False
        "a" if none() else "b", "a" if two() else "b" -> b a
        none() or "other", len(two() or "other") -> other 2
        none() and "next", two() and "next" -> [] next
        none() or none() or 0, two() and none() and 1 -> 0 []
        (none() or two()) and (none() or 7) -> 7
        1 if two() and not (none() or none()) else 0 -> 1
        len([q for q in (none(), two()) if q]) -> 1
        len({1: q for q in [none()] if q}), len({1 for q in [none()] if q}) -> 0 0
        [s.name for s in none() or named("pay")] -> ['pay']
        bool(none()), bool(two()), bool(), isinstance(True, bool) -> False True False True
        any([none()]), any(q for q in [none(), two()]) -> False True
        all([two(), none()]), all([two()]), any(none()), all(none()) -> False True False True
        len(list(filter(None, [none(), two()]))), len(list(filter(bool, [none()]))) -> 1 0
        list(filter(lambda s: s.subclasses(), two())) -> []
        list(map(bool, [none(), two()])), list(map(len, [none(), two()])) -> [False, True] [0, 2]
        [len(q) for q in sorted([two(), none()], key=bool)] -> [0, 2]
        (lambda q: not q)(none()), f"{none() or 'nothing'}" -> True nothing
        1 if (found := none()) else len(found) -> 0
        not rag.grep("no such text"), len(rag.files("*.ts")), not rag.files() -> True 1 False
        """,
    )


async def test_an_empty_query_is_false_in_every_statement(run):
    code = """
        import itertools
        if none():
            print("if")
        elif not none():
            print("elif")
        level, depth = named("rate"), 0
        while level and depth < 9:
            level, depth = level.callers().where(is_test=False), depth + 1
        print(depth)
        try:
            assert none(), "empty"
        except AssertionError as error:
            print(error)
        match 1:
            case 1 if none():
                print("guard")
        class Box:
            content = none() or "class"
            def __len__(self):
                return 0
        print(Box.content, not Box(), len(Box()))
        queries = [two(), none(), two()]
        print([len(q) for q in queries], len(list(itertools.takewhile(bool, queries))))
    """
    assert await printed(run, code) == "elif\n5\nempty\nclass True 0\n[2, 0, 2] 1"


async def test_a_query_runs_wherever_it_is_first_read(run):
    await run("import collections, itertools")
    await check(
        run,
        """
        named("pay") -> [<function shop.views.pay shop/views.py:13-16>]
        [none()], {"k": (none(),)} -> [[]] {'k': ([],)}
        f"{none()} {[none()]}", "%s" % (none(),) -> [] [[]] []
        str(none()), repr(none()), "{}".format(none()), *none() -> [] [] []
        len(list(two())), len(set(two())), len(tuple(two())), len([*two()]) -> 2 2 2 2
        len(two()[:1]), two()[-1] in two(), two()[0] not in none() -> 1 True True
        none() == [], [] == none(), two() != [], two() == two() -> True True True True
        len(two() + two()), len([1] + two()), len(sum([two(), two()], [])) -> 4 3 4
        len(list(enumerate(two()))), len(list(zip(two(), two()))) -> 2 2
        list(reversed(two())) == two()[::-1] -> True
        len(collections.Counter(two())), len(list(itertools.chain(*[two(), two()]))) -> 2 4
        len(list(itertools.chain.from_iterable(s.children() for s in two()))) -> 2
        next(s.name for s in named("pay")), next((s for s in none()), None) -> pay None
        next(iter(named("pay"))).name -> pay
        sorted(two(), key=lambda s: len(s.source()))[0].name -> VoucherGateway
        max(two(), key=lambda s: s.consumers().count()).name -> CardGateway
        min(two(), key=lambda s: len(s.source())).name, max(none(), default=3) -> VoucherGateway 3
        list(map(lambda s: s.children().count(), two())) -> [1, 1]
        """,
    )
    code = """
        a, b = two()
        found = []
        found += two()
        found.extend(two())
        more = two()
        more += [a]
        found.sort(key=lambda s: len(s.source()), reverse=True)
        print(a != b, len(found), len(more), found[0].name)
    """
    assert await printed(run, code) == "True 4 3 CardGateway"


async def test_results_behave_as_lists(run):
    code = """
        files = rag.files("shop/*")
        print(len(files), files[1], files[-2:], "shop/tax.py" in files, files.index("shop/cart.py"))
        print(sorted(files, reverse=True)[0], (files + ["x"])[-1], ", ".join(files[:2]))
        print(files == list(files), files.count(), files.count("shop/tax.py"), files.first())
        files.sort(key=len)
        files.append("y")
        print(files[0], files.pop(), len(files), "|".join(rag.files("*.md")))
        hits = rag.grep("charge", file="shop/payments.py")
        hits.sort(key=lambda hit: -hit.line)
        print([hit.line for hit in hits], len(set(hits + hits)))
    """
    assert (await printed(run, code)).split("\n") == [
        "5 shop/cart.py ['shop/tax.py', 'shop/views.py'] True 1",
        "shop/views.py x shop/__init__.py, shop/cart.py",
        "True 5 1 shop/__init__.py",
        "shop/tax.py y 5 docs/guide.md",
        "[25, 20, 12, 7] 4",
    ]


async def test_everyday_python_works(run):
    await run(f"import {COMMON_MODULES}\ncounts = {{'a': 2, 'B': 5}}\nrow = {{'k': 'v'}}")
    await check(
        run,
        r"""
        max(counts, key=counts.get), sorted(counts, key=str.lower) -> B ['a', 'B']
        list(map(str.strip, [" a "])), list(map(int, "12")), min(3, 1, 2) -> ['a'] [1, 2] 1
        sorted(["bb", "a", "cc"], key=len, reverse=True) -> ['bb', 'cc', 'a']
        f"{row["k"]:<3}|{"\t".join(["a"])!r}|{f"{row["k"]}"}" " {b}" -> v  |'a'|v {b}
        re.findall("\d", "a1"), json.dumps(counts) -> ['1'] {"a": 2, "B": 5}
        os.path.dirname("a/b"), fnmatch.fnmatch("a.py", "*.py"), statistics.median([1]) -> a True 1
        next(g := (n for n in range(4))), next(g), list(g), list(g) -> 0 1 [2, 3] []
        ",".join(c for c in "ab"), dict((c, 1) for c in "a"), sum(n for n in [1]) -> a,b {'a': 1} 1
        next(enumerate("a")), next(zip("a", "b")), next(reversed([1, 2])) -> (0, 'a') ('a', 'b') 2
        1 in (n for n in [1]), collections.Counter(c for c in "aa")["a"] -> True 2
        names(rag.scope().where(name=re.compile("^RATE$", re.I))) -> ['rate']
        len(rag.grep(re.compile("rates.GET", re.I))), "価格 🙂" -> 1 価格 🙂
        """,
    )
    assert await printed(run, "del counts['a']\nprint(counts)") == "{'B': 5}"


async def test_queries_are_lazy_immutable_and_run_once(run):
    code = """
        wanted = ["class"]
        classes = rag.scope().where(kind=wanted)
        wanted.append("function")
        kept = [classes.limit(1), classes.union(classes.named("Cart"))]
    """
    assert (await run(textwrap.dedent(code))).requests == []
    counted = await run("print(classes.count(), classes.count())")
    assert (counted.printed, [r["count_only"] for r in counted.requests]) == ("4 4", [True])
    ran = await run(
        "classes.execute().clear()\nprint(len(list(classes)), classes.count(), not classes)"
    )
    assert (ran.printed, len(ran.requests)) == ("4 4 False", 1)


async def test_a_cut_result_has_its_true_length_and_says_that_it_is_cut(
    run_with, open_host, tmp_path, monkeypatch
):
    monkeypatch.setattr("sleuth.query.plans.MAX_ROWS", 1000)
    (tmp_path / "many.py").write_text("".join(f"def f{n}(): pass\n" for n in range(1200)))
    run = run_with(open_host(tmp_path))
    ran = await run("many = rag.scope().where(kind='function')\nprint(len(many))")
    assert ran.printed == "1200"
    notice, size = (await run("print(len(list(many)))")).printed.split("\n")
    assert "first 1000 of 1200" in notice
    assert size == "1000"
    assert (await run("print(many)")).printed.endswith("... 1150 more, 1200 in all]")


async def test_show_sends_a_receipt_for_a_whole_result_and_handles_for_rows(run):
    await run(SET_UP)

    async def shown(code):
        ran = await run(code)
        assert ran.error is None
        return [
            "receipt" if request.get("receipt") else (len(request["refs"]), request["paths"])
            for request in ran.requests
            if request["op"] == "show"
        ]

    whole = "none(), rag.grep('absent text'), rag.read('shop/tax.py'), rag.overview(), rag.files()"
    assert await shown(f"show({whole})") == ["receipt"] * 5
    assert await shown("show([two(), rag.imports()])") == ["receipt"] * 2
    assert await shown("a, b = two()\nshow(a)") == [(1, [])]
    assert await shown("show({a}, ([b], {1: a}.values()), {b: 2, 'label': [a]})") == [(5, [])]
    assert await shown("show(rag.files('*.ts')[:1], a)") == [(1, ["web/price.ts"])]
    assert await shown("hits = rag.grep('RATES')\nhits.pop()\nshow(hits)") == [(1, [])]
    assert await shown("show({a: 3, 'label': [b]}.items())") == [(2, [])]
    assert await shown("show([])") == [(0, [])]


async def test_shown_source_and_printed_text_keep_their_order(run):
    ran = await run(
        "print('before', end='')\nshow(rag.grep('RATES.get'), around=2)\nprint('after')\n"
        "show(rag.scope().named('add_tax'), source=False)"
    )
    places = [ran.output.index(text) for text in ("before", "def rate(", "after", "add_tax(")]
    assert places == sorted(places)
    assert "round(" not in ran.output


@pytest.mark.parametrize("value", ["3", "None", "'some text'", "{'a': 1}", "'two\\nlines'"])
async def test_show_refuses_anything_else(run, value):
    assert "print()" in (await run(f"show({value})")).error


async def test_several_names_are_one_query_and_a_missing_one_is_reported(run):
    ran = await run(
        "q = rag.scope().named(('rate', 'nothing_here', 'add_tax', 'tax.rate'))\n"
        "print([s.name for s in q])\nshow(q)"
    )
    assert ran.printed == "['rate', 'add_tax']"
    assert "Nothing is named 'nothing_here'." in ran.output


async def test_a_bare_last_expression_is_not_lost(run):
    assert "RATES.get(country" in (await run("rag.scope().named('rate')")).output
    assert (await run("rag.scope().named('rate').count()")).printed == "1"
    assert (await run("{'a': rag.scope([])}")).printed == "{'a': []}"
    assert (await run("[print(n) for n in (1, 2)]")).printed == "1\n2"


@pytest.mark.parametrize(
    ("example", "text"),
    [
        ("1_search", "CARD_LIMIT"),
        ("2_refine", "tax.add_tax(sum(self.prices)"),
        ("3_expand", "gateway.charge(amount)"),
        ("4_aggregate", "2 routes in ['shop/views.py']"),
    ],
)
async def test_framework_examples_find_what_they_look_for(run, example, text):
    ran = await run((asset_folder("framework_examples") / f"{example}.py").read_text())
    assert text in ran.output


async def test_every_framework_example_runs(run):
    examples = sorted(asset_folder("framework_examples").glob("*.py"))
    assert examples
    for example in examples:
        assert (await run(example.read_text())).error is None, example.name


async def test_paths_survive_the_pipe(run_with, open_host, tmp_path):
    (tmp_path / "données").mkdir()
    (tmp_path / "données" / "注文 v2.py").write_text("def total(): '🙂'\n", encoding="utf-8")
    ran = await run_with(open_host(tmp_path))("print(rag.files()[0], rag.read(rag.files()[0]))")
    assert ran.printed.strip() == "données/注文 v2.py def total(): '🙂'"


async def test_a_refusal_is_an_ordinary_error(run):
    code = """
        try:
            rag.read("../../x")
        except ValueError as error:
            print("../../x" in str(error))
    """
    assert await printed(run, code) == "True"


async def test_variables_outlast_an_error_and_cannot_break_the_client(run):
    await run("kept = 5\njson = wire = Query = None\n1 / 0")
    ran = await run("print(kept, rag.scope().named('rate').count())")
    assert (ran.printed, ran.variables_lost) == ("5 1", False)


@pytest.mark.parametrize("call", ["exit()", "sys.exit(0)", "raise SystemExit"])
async def test_leaving_early_is_no_error(run, call):
    ran = await run(f"import sys\nprint(1)\n{call}\nprint(2)")
    assert (ran.printed, ran.error) == ("1", None)
    assert (await run("print(3)")).printed == "3"


async def test_a_program_as_people_save_it_runs(run):
    ran = await run("\ufeff    x = 1\r\n    if x:\r\n        print('a\u2028b')\r\n    x.y\r\n")
    assert ran.printed == "a\u2028b"
    assert ran.error.endswith("line 4: x.y")
    assert (await run("# nothing")).error is None


class HistoryHost:
    """Answers the requests about git, and any other with nothing."""

    async def request(self, message):
        if message["op"] == "diff":
            return {"value": f"diff of {message['ref']}"}
        commit = {"type": "commit", "ref": 7, "sha": "1a2b3c4d5e", "date": "2024-05-01T10:00:00"}
        commit |= {"author": "A", "message": "Fix\n\nWhy.", "files": ["a.py"]}
        rows = [commit] if message["op"] == "history" else []
        return {"receipt": "q1", "total": len(rows), "rows": rows}

    def printed(self, text):
        pass

    def take(self):
        return ""


async def test_tests_path_and_history_send_their_requests(run_with):
    ran = await run_with(HistoryHost())(
        "q = rag.scope('a.py::f')\nq.tests().execute()\nrag.path('main', q)\nrag.history(q, 3)\n"
        "commit = rag.history('a.py')[0]\nprint(commit, commit.files, commit.diff())"
    )
    plan = {"start": ["a.py::f"], "steps": []}
    by_name = {"start": None, "steps": [{"step": "named", "name": "main"}]}
    assert ran.requests == [
        {"op": "scopes", "plan": {**plan, "steps": [{"step": "tests"}]}},
        {"op": "path", "source": by_name, "target": plan},
        {"op": "history", "file": None, "plan": plan, "limit": 3},
        {"op": "history", "file": "a.py", "plan": None, "limit": 10},
        {"op": "diff", "ref": 7},
    ]
    assert ran.printed == "<commit 1a2b3c4 2024-05-01 A: Fix> ['a.py'] diff of 7"
