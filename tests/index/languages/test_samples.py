"""The smaller languages, and code inside other files."""

import random
import subprocess
import sys

import pytest

from sleuth.index.formats.source import read_source
from sleuth.index.languages import language_of, parse_code
from tests.index.languages.annotated import check, sources
from tests.index.languages.samples import SAMPLES
from tests.index.linking.project import Project


@pytest.mark.parametrize("language", SAMPLES)
def test_each_line_has_the_edges_that_it_lists(language):
    project = check(*SAMPLES[language])
    assert language in {parsed.scopes[0].language for parsed in project.parsed.values()}


@pytest.mark.parametrize(
    ("language", "id", "kind", "lines", "docstring"),
    [
        ("swift", "Sources/Shop/Cart.swift::Item", "class", (2, 6), "An item."),
        ("scala", "shop/Cart.scala::Cart.items", "variable", (3, 3), ""),
        ("dart", "bin/main.dart::main", "function", (5, 13), ""),
        ("lua", "lua/shop/cart/init.lua::Cart.add", "method", (4, 5), "Adds an item."),
        ("shell", "scripts/release::release", "function", (5, 8), ""),
        ("sql", "schema.sql::Customers", "class", (1, 2), "The customers."),
        ("sql", "schema.sql::orders.customer", "variable", (4, 4), ""),
        ("sql", "schema.sql::spent", "function", (7, 11), ""),
        ("sql", "server.sql::Tidy", "function", (1, 5), ""),
        ("protobuf", "proto/cart.proto::Carts.Get", "method", (11, 12), "Gets one."),
        ("graphql", "schema.graphql::Cart", "class", (2, 7), "A cart."),
        ("terraform", "main.tf::module.net", "class", (7, 10), ""),
        ("vue", "src/Card.vue::save", "function", (13, 13), ""),
        ("razor", "Shop/Pages/Offer.razor::Offer.Twice", "method", (12, 12), ""),
        ("jinja", "shop/templates/cart.html::body", "section", (3, 8), ""),
    ],
)
def test_a_definition_has_its_lines_and_its_comment(language, id, kind, lines, docstring):
    path = id.partition("::")[0]
    scopes = parse_code(path, sources(SAMPLES[language][0])[path], language).scopes
    [scope] = [scope for scope in scopes if scope.id == id]
    assert (scope.kind, scope.start_line, scope.end_line) == (kind, *lines)
    assert scope.docstring == docstring


@pytest.mark.parametrize(
    ("language", "source", "kind", "target"),
    [
        ("swift", "Cart.swift::Item.price", "overrides", "Cart.swift::Priced.price"),
        ("graphql", "schema.graphql::Cart", "inherits", "schema.graphql::Node"),
        ("shell", "scripts/release", "imports", "scripts/lib/db.sh"),
        ("protobuf", "cart.proto", "imports", "base/money.proto"),
        ("angular", "view.html", "imports", "list.ts::List"),
        ("erb", "show.html.erb", "imports", "_line.html.erb"),
        ("jinja", "cart.html", "imports", "plain.html"),
    ],
)
def test_other_kinds_of_edge(language, source, kind, target):
    edges = Project(sources(SAMPLES[language][0])).edges
    assert any(
        e.source.endswith(source) and e.target.endswith(target) for e in edges if e.kind == kind
    )


@pytest.mark.parametrize("language", SAMPLES)
def test_a_damaged_file_is_read_within_its_lines_and_an_update_equals_a_cold_build(language):
    rng, files = random.Random(language), sources(SAMPLES[language][0])
    paths = [path for path, text in files.items() if language_of(path, text) == language]
    project = Project(files)
    for _ in range(12):
        text = files[path := rng.choice(paths)]
        start, other = rng.randrange(len(text)), rng.randrange(len(text))
        end = rng.choice([start + 1, start + 12, len(text)])
        text = text[:start] + text[other : other + rng.choice([0, 9])] + text[end:] + "\n"
        parsed = parse_code(path, text, language)
        project.update({path: parsed})
        last = text.count("\n")
        assert all(1 <= s.start_line <= s.end_line <= last for s in parsed.scopes), text
        assert all(edge.line <= last for edge in project.links[path].edges), text
        assert not project.dangling(), text
    assert project.links == Project(files | project.parsed).links


@pytest.mark.parametrize(
    ("path", "text", "language"),
    [
        ("a/list.component.html", "<p></p>", "angular"),
        ("a/list.html", '<p [title]="a"></p>', "angular"),
        ("a/page.html", "{% extends 'base.html' %}", "jinja"),
        ("templates/mail.txt", "Dear {{ user.name }}", "jinja"),
        ("docs/tags.txt", "Write {% load static %}", None),
        ("templates/go.html", "{{ range .Items }}{{ a.b }}{{ end }}", None),
        ("index.html", "<p>Hello</p>", None),
    ],
)
def test_a_template_is_told_from_other_html(path, text, language):
    assert language_of(path, text) == language


WITHOUT_DART = """
import sys
sys.modules["tree_sitter_dart"] = None
from sleuth.index.formats.source import read_source
for path in "a.dart", "b.dart":
    parsed = read_source(path, b"void main() {}").parsed
    print([scope.kind for scope in parsed.scopes], parsed.problem)
"""


def test_each_file_whose_grammar_is_missing_is_said_to_be_unparsed():
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_DART], text=True)
    problem = "not parsed, because tree-sitter-dart is not installed; indexed as plain text"
    assert said.splitlines() == [f"['module'] {problem}"] * 2


def test_a_script_is_masked_as_text_is_and_keeps_its_code():
    text = "DB_PASSWORD=q8Zr2LmX9vTk4Wp1\nAPI_TOKEN=$(fetch_token)\n"
    assert read_source("a.sh", text.encode()).text == text.replace("q8Zr2LmX9vTk4Wp1", "[masked]")
