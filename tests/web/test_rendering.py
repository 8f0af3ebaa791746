import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html as dom

from sleuth.judge.verdict import Citation
from sleuth.server.web import calls, highlight, markdown

TAX = Citation(kind="lines", file="shop/tax.py", start_line=11, end_line=12, verified=True)
CHIP = '<button class="cite" data-cite="0" type="button">shop/tax.py:11-12</button>'
PIECES = [
    *(
        "<script>",
        "<img src=x onerror=y>",
        "[a](",
        "![a](",
        "javascript:x",
        "JaVa&#83;cript:x",
        "<https://host/%EF%B7%907%EF%B7%91>",
    ),
    *("data:text/html,x", "//host/a", "https://host/a", ")", "`", "```", "\n", " ", '"', "<", ">"),
    *("[shop/tax.py:11-12]", "**(⚠ unsupported)**", "\ufdd07\ufdd1", "&#xfdd0;7&#xfdd1;", "|", "-"),
]


@pytest.mark.parametrize(
    "written", ["[shop/tax.py:11-12]", "[tax.py#L11–L12]", "`[shop/tax.py:11-12]`"]
)
def test_a_citation_is_a_button_however_the_judge_reads_it(written):
    assert markdown.render(f"See {written}.", [TAX]) == f"<p>See {CHIP}.</p>\n"


@pytest.mark.parametrize(
    ("written", "kept"),
    [("tax.py:11-12", "tax.py:11-12"), ("[`<b>`](shop/tax.py#L11-L12)", "<code>&lt;b&gt;</code>")],
)
def test_a_citation_that_is_part_of_its_sentence_keeps_its_words(written, kept):
    assert markdown.render(f"See {written}.", [TAX]) == f"<p>See {kept} {CHIP}.</p>\n"


@pytest.mark.parametrize("code", ["```\n{}\n```", "    {}", "`a = {}`"])
def test_brackets_in_code_stay_as_they_are(code):
    rendered = markdown.render(code.format("x[q1]"), [Citation(kind="query", query="q1")])
    assert "x[q1]" in rendered
    assert "cite" not in rendered


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_markdown_loads_or_runs_anything(text):
    for element in dom.fromstring(f"<div>{markdown.render(text, [TAX])}</div>").iter():
        assert element.tag not in ("script", "img")
        assert not {"src", "style", "onerror"} & set(element.attrib)
        assert element.get("href", "https:").startswith("https:")


@given(
    st.text("ab1 \n\t\r\f\u2028\"'#/*<&`{", max_size=60),
    st.sampled_from(["python", "typescript", "markdown", "php", "ruby", "c", "unknown"]),
)
def test_highlighting_keeps_every_line_and_character(text, language):
    lines = highlight.lines(text, language)
    assert [unescape(re.sub("<[^>]+>", "", line)) for line in lines] == text.split("\n")


def test_a_string_is_coloured_on_each_of_its_lines():
    assert highlight.lines('x = """a\nb"""', "python")[1].startswith('<span class="s2">b')


def test_calls_join_only_cited_scopes(host):
    cart = Citation(kind="lines", file="shop/cart.py", start_line=15, end_line=22)
    ghost = Citation(kind="lines", file="ghost.py", start_line=1, end_line=2)
    graph = calls.among(host.corpus.snapshot, [cart, TAX, ghost, Citation(kind="query")])
    assert [scope.name for scope in graph.scopes] == ["Cart.total", "checkout", "add_tax"]
    assert [(call.source, call.target, call.line) for call in graph.calls] == [
        ("shop/cart.py::Cart.total", "shop/tax.py::add_tax", 17),
        ("shop/cart.py::checkout", "shop/cart.py::Cart.total", 21),
    ]


def test_the_policy_allows_nothing_inline_or_foreign(api):
    response = api.get("/")
    rules = dict(r.split(" ", 1) for r in response.headers["content-security-policy"].split("; "))
    assert rules["default-src"] == "'none'"
    assert {value for name, value in rules.items() if "-src" in name} == {"'none'", "'self'"}
    assert not re.search(r"<style|\sstyle=|\son\w+=|<script(?![^>]*src=)", response.text)


def test_a_scope_that_calls_itself_is_not_a_call_between_scopes(repo, open_host):
    (repo / "loop.py").write_text("def down(n):\n    return down(n - 1)\n")
    cited = Citation(kind="lines", file="loop.py", start_line=1, end_line=2)
    graph = calls.among(open_host(repo).corpus.snapshot, [cited])
    assert ([scope.name for scope in graph.scopes], graph.calls) == (["down"], [])


def test_only_the_files_of_this_version_of_the_page_may_be_kept(api):
    script = re.search(r'src="(static/\w+/app.js)"', api.get("/").text)[1]
    assert "immutable" in api.get(f"/{script}").headers["cache-control"]
    for other in ("/", "/static/app.js", "/static/0123456789ab/app.js"):
        assert api.get(other).headers["cache-control"] == "no-store"
