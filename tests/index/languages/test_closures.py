"""Tests and route handlers that are written in place have scopes."""

import pytest

from tests.index.linking.project import Project

GO = "package a\nfunc work() {}\n"
TESTS = {
    "tests/SlugTest.php": (
        "<?php function work() {}\ndescribe('slug', function () {\n"
        "  it('lowers', fn () => work())->with([1]);\n});",
        "slug.lowers",
    ),
    "a_test.go": (
        GO + 'var _ = Describe("slug", func() {\n'
        '  It("lowers", Label("fast"), func() { work() })\n})',
        "slug.lowers",
    ),
    "src/test/Fun.kt": (
        'fun work() {}\nclass A : FunSpec({\n  context("slug") {\n'
        '    test("lowers").config(enabled = true) { work() }\n  }\n})\n',
        "A.slug.lowers",
    ),
    "src/test/Text.kt": (
        'fun work() {}\nclass A : WordSpec({\n  "slug" should {\n    "lower" { work() }\n  }\n})\n',
        "A.slug.lower",
    ),
    "title.ts": ("function work() {}\nDeno.test('lowers', () => work());", "lowers"),
    "object.ts": ("function work() {}\nDeno.test({ name: 'lowers', fn() { work() } });", "lowers"),
    "named.ts": ("function work() {}\nDeno.test(function lowers() { work() });", "lowers"),
}
HANDLERS = {
    "gin.go": (GO + 'func m() { r.GET("/a", auth(), func(c *C) { work() }) }', "m.GET /a"),
    "http.go": (GO + 'func m() { h.HandleFunc("PUT /a", func(w W) { work() }) }', "m.PUT /a"),
    "web.php": ("<?php function work() {}\nRoute::post('a', function () { work(); });", "POST a"),
    "Api.cs": (
        'class A { void work() {} void M() { app.MapGet("/a", async () => work()); } }',
        "A.M.GET /a",
    ),
    "Api.java": (
        'class A { void work() {} void m() { app.get("/a", c -> work()); } }',
        "A.m.GET /a",
    ),
    "Api.kt": ('fun work() {}\nfun m() {\n  get("/a") { work() }\n}\n', "m.GET /a"),
    "api.rs": ('fn work() {}\nfn m() { r.route("/a", get(|| async { work() })); }', "m.GET /a"),
    "app.rb": ("def work; end\nget '/a' do\n  work\nend\n", "GET /a"),
    "wrapped.js": ("function work() {}\nr.put('/a', guard, safe(async () => work()));", "PUT /a"),
    "chained.js": ("function work() {}\nr.route('/a')\n  .get(() => work());", "GET /a"),
}


def caller_of_work(path, text):
    project = Project({path: text})
    [source] = {e.source for e in project.edges if e.kind == "calls" and e.target.endswith("work")}
    return next(scope for scope in project.parsed[path].scopes if scope.id == source)


@pytest.mark.parametrize("path", [*TESTS, *HANDLERS])
def test_a_closure_is_named_by_what_registers_it(path):
    text, name = (TESTS | HANDLERS)[path]
    scope = caller_of_work(path, text)
    assert (scope.id, scope.kind, scope.is_test) == (f"{path}::{name}", "function", path in TESTS)


@pytest.mark.parametrize(
    "call", ['cache.Get("key", func() { work() })', 'It("is no test file", func() { work() })']
)
def test_other_closures_belong_to_the_scope_around_them(call):
    assert caller_of_work("a.go", f"{GO}func m() {{ {call} }}").name == "m"
