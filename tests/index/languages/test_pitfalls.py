"""Ordinary code that the smaller languages and the templates are easily wrong about."""

import pytest

from sleuth.index.languages import parse_code
from tests.index.languages.annotated import check
from tests.index.languages.samples import CALLS, USES

CASES = {
    "dart: a path may start with the r of a raw string": (
        CALLS,
        {
            "lib/router.dart": "void route() {}",
            "lib/raw.dart": "void raw() {}",
            "lib/main.dart": """
            import 'router.dart';
            import r"raw.dart";
            void main() { route(); raw(); }     → route raw
            """,
        },
    ),
    "dart: an annotation is a use": (
        USES,
        {
            "a.dart": """
            const path = 1;
            class Route { const Route(Object to); }
            @Route(path)                        → Route Route.new path
            class Page {
              @Route(path)                      → Route Route.new path
              void open() {}
              @path                             → path
              var title;
            }
            """
        },
    ),
    "lua: pcall gives the module second": (
        CALLS,
        {
            "cart.lua": "local M = {}\nfunction M.add() end\nreturn M",
            "till.lua": """
            local ok, cart = pcall(require, "cart")
            cart.add()                          → M.add
            """,
        },
    ),
    "lua: a local function ends with its block": (
        CALLS,
        {
            "a.lua": """
            local function step() end
            local function run()
              do local function step() end end
              step()                            → step
            end
            """
        },
    ),
    "lua: what a loop assigns outlasts it": (
        CALLS,
        {
            "a.lua": """
            local function step() end
            local function run()
              local chosen
              for i = 1, 2 do chosen = step end
              chosen()                          → step
            end
            """
        },
    ),
    "lua: a key in brackets is an expression": (
        CALLS,
        {
            "a.lua": """
            local function key() end
            local t = { [key()] = 1, [key] = function() end, ["go"] = key }  → key
            t.go()                              → key
            """
        },
    ),
    "shell: a trap and -c are given a command, which may hold a path": (
        ("calls", "imports"),
        {
            "old": "#!/bin/sh",
            "b.sh": ":",
            "a.sh": """
            tidy() { :; }
            trap 'tidy $dir/old' EXIT           → tidy
            trap 'tidy; rm a.txt' EXIT          → tidy
            bash -c "tidy $dir/old"             → tidy
            bash "$(dirname "$0")/b.sh"         → b.sh
            """,
        },
    ),
    "shell: the variable of a loop is set, and a subscript is read": (
        USES,
        {
            "a.sh": """
            at=1
            for at in a b; do :; done
            seen[$at]=1                         → at
            """
        },
    ),
    "scala: names in backticks": (
        CALLS,
        {
            "a.scala": """
            object A {
              def `type`(): Int = 1
              def run() = `type`()              → A.type
            }
            """
        },
    ),
    "scala: a dotted name in a pattern is a member": (
        USES,
        {
            "a.scala": """
            object Colour { val Red = 1 }
            object Paint {
              val Red = 2
              def of(n: Int) = n match { case Colour.Red => 1 }  → Colour Colour.Red
              val best = 3
              def is(n: Int) = n match { case `best` => 1 }      → Paint.best
            }
            """
        },
    ),
    "scala: the arguments of an enum's case": (
        CALLS,
        {
            "a.scala": """
            def one(): Int = 1
            enum Size(n: Int):
              case Small extends Size(one())    → one
            """
        },
    ),
    "swift: names in backticks": (
        CALLS,
        {
            "a.swift": """
            func `default`() {}
            func run() { `default`() }          → default
            """
        },
    ),
    "swift: an else does not see what its condition bound": (
        CALLS,
        {
            "a.swift": """
            class A { func go() {} }
            class B { func go() {} }
            func run(item: A, other: B?) {
                if let item = other {
                    item.go()                   → B.go
                } else {
                    item.go()                   → A.go
                }
                guard let item = other else { return item.go() }  → A.go
                item.go()                       → B.go
            }
            """
        },
    ),
    "vue: a component's name may start like a block that is not markup": (
        CALLS,
        {
            "a.vue": """
            <template>
              <i18n-t :plural="count()" >a</i18n-t>     → I18nT? count
              <script-box></script-box>         → ScriptBox?
            </template>
            <script setup>
            function count() { count() }        → count
            </script>
            """
        },
    ),
    "angular: prose declares no variable": (
        CALLS,
        {
            "a.ts": """
            import { Component } from '@angular/core';
            @Component({ templateUrl: './a.component.html' })
            export class A { draft() {} go() {} user() {} row() {} box() {} n() {} }
            """,
            "a.component.html": """
            <b (click)="draft()">Save as draft</b>      → A.draft
            <b (click)="go()">Never let go</b>          → A.go
            <b *ngIf="1 as user" #box let-row>{{ user.a }}{{ box.a }}{{ row.a }}</b>
            @if (1; as n) { {{ n.a }} }
            """,
        },
    ),
    "razor: a variable may be named like a directive": (
        CALLS,
        {
            "Doc.cs": "public class Doc { public int Size() => 1; }",
            "Show.cshtml": """
            @{ var page = new Doc(); }          → Doc
            @page.Size()                        → Doc.Size
            """,
        },
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_line_has_the_edges_that_it_lists(case):
    kinds, files = CASES[case]
    check(files, kinds)


def test_a_lua_name_that_starts_like_a_standard_module_is_a_variable():
    text = "local a = debugLevel\nlocal b = os.time\nlocal ok, c = pcall(require, 'c')\n"
    assert [scope.name for scope in parse_code("a.lua", text, "lua").scopes[1:]] == ["a", "ok"]
