"""An error reads the same from either sandbox: the cause, a hint and the author's own lines."""

import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")

NO_ATTRIBUTE = "AttributeError: '{}' object has no attribute '{}'. {}".format
NO_KEYWORD = "TypeError: {}() got an unexpected keyword argument '{}'. {}".format

HEADLINES = {
    "q.caller()": NO_ATTRIBUTE("Query", "caller", "Did you mean 'callers'?"),
    "q.filter(kind='class')": NO_ATTRIBUTE("Query", "filter", "Did you mean 'where'?"),
    "q.file": NO_ATTRIBUTE(
        "Query", "file", "A query holds many scopes: loop over it, or use .first().file."
    ),
    "s.qualifiedname": NO_ATTRIBUTE("Scope", "qualifiedname", "Did you mean 'qualified_name'?"),
    "s.path": NO_ATTRIBUTE("Scope", "path", "Did you mean 'file'?"),
    "rag.gerp('x')": NO_ATTRIBUTE("Rag", "gerp", "Did you mean 'grep'?"),
    "rag.search('x')": NO_ATTRIBUTE("Rag", "search", "Did you mean 'rag.scope().search'?"),
    "rag.grep('rate')[0].name": NO_ATTRIBUTE("Hit", "name", "Did you mean 'scope.name'?"),
    "rag.imports()[0].zzz": NO_ATTRIBUTE("Import", "zzz", "It has: file, line, module, origin."),
    "rag.read('shop/tax.py').split()": NO_ATTRIBUTE(
        "Excerpt", "split", "Did you mean 'text.split'?"
    ),
    "q[:1].callers()": NO_ATTRIBUTE(
        "list", "callers", "Make it a query first: rag.scope(items).callers(...)."
    ),
    "s.parent.name": NO_ATTRIBUTE("function", "name", "A method has to be called: add ()."),
    "s.via.line": NO_ATTRIBUTE(
        "NoneType",
        "line",
        "first() gives None when nothing matches, and `via` is None without a graph step.",
    ),
    "q.callers(dept=2)": NO_KEYWORD("callers", "dept", "Did you mean 'depth'?"),
    "q.search('x', limit=2)": NO_KEYWORD("search", "limit", "Did you mean 'top_k'?"),
    "q.search('x', kind='class')": NO_KEYWORD("search", "kind", "Filter with .where(kind=...)."),
    "show(q, context=2)": NO_KEYWORD("show", "context", "Did you mean 'around'?"),
    "rag.read('a', start_line=2)": NO_KEYWORD("read", "start_line", "Did you mean 'start'?"),
    "shwo(q, s)": "NameError: name 'shwo' is not defined. Did you mean 'show'?",
    "grep('x')": "NameError: name 'grep' is not defined. Did you mean 'rag.grep'?",
    "re.compile('x')": "NameError: name 're' is not defined. Add `import re`.",
    "import rag": "ModuleNotFoundError: No module named 'rag'. "
    "`rag` and `show` are already defined.",
    "s['file']": "TypeError: 'Scope' object is not subscriptable. Write x.file for a field.",
    "sorted(rag.scope())": "TypeError: '<' not supported between instances of 'Scope' and 'Scope'. "
    "Rows have no order: sort with key=.",
    "q.union(None)": "TypeError: Expected a query, scopes or scope ids, "
    "not None (did first() find nothing?).",
    "q.where(lambda s: s)": 'TypeError: where() takes fields by name, as in where(kind="class"). '
    "To filter with a function, write [s for s in query if ...].",
    "assert not q": "AssertionError",
    "x = = 1": "SyntaxError: invalid syntax",
    "return 1": "SyntaxError: 'return' outside function",
}


async def test_a_mistake_gets_its_hint_and_its_line(run):
    await run("q = rag.scope().named('rate')\ns = q.first()")
    for code, headline in HEADLINES.items():
        assert (await run(f"# first\n\n{code}\npass")).error == f"{headline}\n  line 3: {code}"


async def test_a_wrong_argument_is_explained_by_its_own_type(run):
    for given, says in (
        ("3", "Input should be a valid string"),
        ("[]", "List should have at least"),
    ):
        assert f"named, name: {says}" in (await run(f"show(rag.scope().named({given}))")).error


async def test_a_wrong_filter_field_names_the_nearest(run):
    error = (await run("x = 1\nprint(rag.scope().where(knid='class'))")).error
    assert "Did you mean 'kind'?" in error
    assert error.endswith("line 2: print(rag.scope().where(knid='class'))")


async def test_a_statement_of_several_lines_is_quoted_whole(run):
    code = 'a = """\n\n"""; b = 1\nif a and b:\n    x = (rag.scope()\n        .nmed("a"))'
    assert (await run(code)).error.split("\n")[1:] == [
        "  line 5: x = (rag.scope()",
        '  line 6:     .nmed("a"))',
    ]


async def test_a_failure_in_a_function_of_an_earlier_program_is_traced(run):
    await run("def share(n):\n    '''One\n    part.'''\n    return [1 / n for _ in 'a']")
    assert (await run("pass\nfor n in [0]:\n    share(n)")).error.split("\n") == [
        "ZeroDivisionError: division by zero",
        "  line 4: return [1 / n for _ in 'a']  (in an earlier program)",
        "called from",
        "  line 3: share(n)",
    ]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("input()", "Nobody can type"),
        ("open('shop/tax.py').read()", "use rag.read()"),
        ("import shop", "query it with `rag`"),
        ("def f(): f()\nf()", "RecursionError"),
        ("raise ValueError('x' * 500_000)", "ValueError: xxx"),
        ("x = " + "1 + " * 20_000 + "1", "nested too deeply"),
        ("#" * 200_000, "over 100,000 characters"),
        ("x = '\0'", "SyntaxError"),
        ("rag.grep('x' * 1_100_000)", "over 1,000,000 bytes"),
    ],
    ids=lambda text: text[:20].replace("\0", ""),
)
async def test_other_failures_are_short_and_cost_no_variables(run, code, advice):
    await run("kept = 1")
    ran = await run(code)
    assert advice in ran.error
    assert len(ran.error) < 2_500
    assert (ran.variables_lost, (await run("kept")).printed) == (False, "1")
