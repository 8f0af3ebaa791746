"""Each framework's rules, on the smallest project that needs them."""
# ruff: noqa: E501 (the sources that are parsed stand on one line each)

import pytest

from sleuth.index.linking.routes import serves
from tests.index.linking.project import Project


def entries(project, kind="route"):
    found = [e for links in project.links.values() for e in links.entries if e.kind == kind]
    return {e.name: e.handler and e.handler.rpartition("::")[2] for e in found}


def guards(project):
    return {e.name: e.guards for links in project.links.values() for e in links.entries if e.guards}


def ruled(project):
    edges = (e for e in project.edges if e.rule)
    return {(e.source.rpartition("::")[2], e.target.rpartition("::")[2], e.rule) for e in edges}


def externals(project):
    return {(use.kind, use.name) for links in project.links.values() for use in links.externals}


DJANGO = {
    "site/__init__.py": "",
    "site/urls.py": r"""
        from django.urls import include, path, re_path
        from rest_framework.routers import DefaultRouter
        from site_app import views
        router = DefaultRouter()
        router.register("loans", views.Loans)
        urlpatterns = [path("api/", include([*router.urls])), path("shop/", include("site_app.urls"))]
        urlpatterns += [re_path(r"^doc/(?P<pk>\d+)/?$", views.Doc.as_view())]
    """,
    "site_app/__init__.py": "",
    "site_app/urls.py": """
        from django.contrib.auth.decorators import login_required
        from django.urls import path
        from . import views
        urlpatterns = [path("pay/<int:id>/", login_required(views.pay))]
    """,
    "site_app/views.py": """
        from django.views.decorators.http import require_POST
        from rest_framework import decorators, permissions, views, viewsets
        class Loans(viewsets.ReadOnlyModelViewSet):
            permission_classes = [permissions.IsAuthenticated]
            def list(self, request): ...
            @decorators.action(methods=["post"], detail=True, permission_classes=[])
            def renew(self, request, pk): ...
        class Doc(views.APIView):
            def get(self, request): ...
        @require_POST
        def pay(request): ...
    """,
    "tests/test_api.py": """
        from django.test import TestCase
        class Api(TestCase):
            def test_renew(self, pk): self.client.post(f"/api/loans/{pk}/renew/?x=1")
    """,
    "ui/loans.ts": """
        import { inject } from '@angular/core'
        import { HttpClient } from '@angular/common/http'
        class Base {
          protected http = inject(HttpClient)
          url(id = null, action = null) {
            let url = `/api/${this.resource}/`
            if (id !== null) { url += `${id}/` }
            if (action) { url += `${action}/` }
            return url
          }
        }
        export class LoanService extends Base {
          resource = 'loans'
          all() { return this.http.get(this.url()) }
          extend(id) { return this.http.post(this.url(id, 'renew'), {}) }
          elsewhere() { return this.http.get('https://example.com/api/loans/') }
          missing() { return fetch('/api/loans/', { method: 'DELETE' }) }
        }
        class Page { loans = inject(LoanService); open() { this.loans.all() } }
    """,
}


def test_django_routes_have_full_paths_and_guards():
    project = Project(DJANGO)
    assert entries(project) == {
        "GET /api/loans/": "Loans.list",
        "GET /api/loans/<pk>/": "Loans",
        "POST /api/loans/<pk>/renew/": "Loans.renew",
        "GET /doc/<pk>/": "Doc.get",
        "POST /shop/pay/<int:id>/": "pay",
    }
    assert guards(project) == {
        "GET /api/loans/": ("permission_classes=[IsAuthenticated]",),
        "GET /api/loans/<pk>/": ("permission_classes=[IsAuthenticated]",),
        "POST /api/loans/<pk>/renew/": ("permission_classes=[]",),
        "POST /shop/pay/<int:id>/": ("login_required",),
    }


def test_a_request_reaches_only_the_route_that_serves_it():
    project = Project(DJANGO)
    assert {edge for edge in ruled(project) if not edge[0].endswith("urls.py")} == {
        ("Api.test_renew", "Loans.renew", "django.client"),
        ("LoanService.all", "Loans.list", "angular.http"),
        ("LoanService.extend", "Loans.renew", "angular.http"),
    }
    assert ("calls", "DELETE /api/loans/") in externals(project)
    assert project.targets("ui/loans.ts::Page.open") == {"ui/loans.ts::LoanService.all"}


ROUTES = {
    "flask": (
        {
            "api.py": """
                from flask import Blueprint
                one, two = Blueprint("one", __name__, url_prefix="/old"), Blueprint("b", __name__, url_prefix="/b")
                @one.route("/x", methods=["GET", "POST"])
                def x(): ...
                @two.get("/y")
                def y(): ...
            """,
            "app.py": """
                from flask import Flask
                def create():
                    app = Flask(__name__)
                    from api import one
                    app.register_blueprint(one, url_prefix="/new")
            """,
        },
        {"GET,POST /new/x": "x", "GET …/b/y": "y"},
    ),
    "fastapi": (
        {
            "main.py": """
                from fastapi import APIRouter, FastAPI
                class Settings: API: str = "/v1"
                app = FastAPI()
                a = APIRouter()
                b = APIRouter()
                @a.get("/{id}")
                def read(): ...
                @b.delete("")
                def clear(): ...
                a.include_router(b, prefix="/all")
                app.include_router(a, prefix=Settings().API + "/pets")
            """
        },
        {"GET /v1/pets/{id}": "read", "DELETE /v1/pets/all": "clear"},
    ),
    "express": (
        {
            "pets.js": """
                const router = require('express').Router()
                function list() {}
                router.route('/').get(list).post(auth, list)
                router.delete('/:id', (req, res) => {})
                module.exports = router
            """,
            "app.js": """
                import express from 'express'
                const app = express()
                app.get('env')
                app.use('/pets', require('./pets'))
            """,
        },
        {"GET /pets/": "list", "POST /pets/": "list", "DELETE /pets/:id": "DELETE /:id"},
    ),
    "express table": (
        {
            "app.js": """
                const express = require('express')
                const app = express(), a = express.Router(), b = express.Router()
                a.get('/x', () => {})
                b.get('/y', () => {})
                const table = [{ path: '/a', router: a }, { path: '/b', router: b }]
                table.forEach((row) => app.use(row.path, row.router))
            """
        },
        {"GET /a/x": "GET /x", "GET /b/y": "GET /y"},
    ),
    "nestjs": (
        {
            "pets.ts": """
                import { Controller, Get, Post } from '@nestjs/common'
                @Controller('pets')
                export class Pets { @Get(':id') one() {}  @Post() add() {} }
            """
        },
        {"GET /pets/:id": "Pets.one", "POST /pets": "Pets.add"},
    ),
    "next": (
        {
            "package.json": '{"dependencies": {"next": "15"}}',
            "app/(shop)/api/[id]/route.ts": "export async function PUT() {}",
            "app/page.tsx": "export default function Home() {}",
        },
        {"PUT /api/[id]": "PUT", "GET /": "Home"},
    ),
    "go": (
        {
            "main.go": """
                package main
                import ("net/http"; "github.com/gin-gonic/gin"; "github.com/go-chi/chi/v5")
                func h() {}
                func users(g *gin.RouterGroup) { g.GET("/:id", h) }
                func admin() http.Handler { r := chi.NewRouter(); r.Put("/x", h); return r }
                func main() {
                    http.HandleFunc("POST /plain", h)
                    users(gin.Default().Group("/api").Group("/users"))
                    r := chi.NewRouter()
                    r.Route("/c", func(r chi.Router) { r.Get("/{id}", h) })
                    r.Mount("/admin", admin())
                }
            """
        },
        dict.fromkeys(("POST /plain", "GET /api/users/:id", "GET /c/{id}", "PUT /admin/x"), "h"),
    ),
    "spring": (
        {
            "Pets.java": """
                import org.springframework.web.bind.annotation.*;
                @RestController @RequestMapping("/pets")
                class Pets {
                    @GetMapping({"/a", "/b"}) void all() {}
                    @RequestMapping(value = "/{id}", method = RequestMethod.PUT) void put() {}
                }
            """
        },
        {"GET /pets/a": "Pets.all", "GET /pets/b": "Pets.all", "PUT /pets/{id}": "Pets.put"},
    ),
    "aspnet": (
        {
            "Pets.cs": """
                [ApiController, Route("api/[controller]")]
                class PetsController { [HttpGet("{id}", Name = "one")] void One() {} }
                class Api {
                    static void Add() {}
                    static void Map(WebApplication app) { app.MapGroup("/v1").MapPost("/a", Add); }
                }
            """
        },
        {"GET /api/Pets/{id}": "PetsController.One", "POST /v1/a": "Api.Add"},
    ),
}


@pytest.mark.parametrize("framework", ROUTES)
def test_routes(framework):
    files, expected = ROUTES[framework]
    assert entries(Project(files)) == expected


def test_middleware_guards_only_the_routes_after_it():
    source = """
        import express from 'express'
        import { auth, limit, h } from './parts'
        const app = express()
        app.get('/open', h)
        app.use(auth)
        app.get('/closed', limit, h)
    """
    parts = "export function auth() {}\nexport function limit() {}\nexport function h() {}"
    project = Project({"app.js": source, "parts.js": parts})
    assert guards(project) == {"GET /closed": ("auth", "limit")}


USES = {
    "celery": {
        "a.py": "from celery import shared_task\n@shared_task(bind=True)\ndef target(): ...\ndef user(): target.s(1)"
    },
    "celery by name": {
        "a.py": "from celery import Celery\napp = Celery()\n@app.task(name='t')\ndef target(): ...\ndef user(): app.send_task('t')"
    },
    "django signal": {
        "s.py": "from django.dispatch import Signal\ndone = Signal()\nother = Signal()",
        "a.py": "from s import *\nfrom django.dispatch import receiver\n@receiver([done])\ndef target(): ...\ndef user(): done.send(1)\ndef bystander(): other.send(1)",
    },
    "django commit": {
        "a.py": "from django.db import transaction\ndef target(): ...\ndef user(): transaction.on_commit(target)",
    },
    "django settings": {
        "p/settings.py": "INSTALLED_APPS = []\ntarget = 1",
        "q/settings.py": "target = 2",
        "a.py": "from django.conf import settings\ndef user(): settings.target.strip()",
    },
    "django orm": {
        "a.py": "from django.db import models\nclass M(models.Model):\n    def target(self): ...\ndef user():\n    for m in M.objects.filter().order_by(): m.target()"
    },
    "django keyword": {
        "a.py": "from django.db import models\nclass M(models.Model):\n    target = models.TextField()\ndef user(): M.objects.filter(target__gt=1)"
    },
    "dotted path": {"p/t.py": "def target(): ...", "a.py": "def user(): return 'p.t.target'"},
    "sqlalchemy": {
        "a.py": "from sqlalchemy.orm import Session\nclass M:\n    def target(self): ...\ndef user(s: Session): s.query(M).filter().first().target()"
    },
    "depends": {
        "a.py": "from fastapi import Depends\nclass Db:\n    def target(self): ...\ndef db(): yield Db()\ndef user(d=Depends(db)): d.target()"
    },
    "annotated": {
        "a.py": "from typing import Annotated\nfrom fastapi import Depends\ndef target(): ...\nuser = Annotated[str, Depends(target)]"
    },
    "node events": {
        "a.js": "import { EventEmitter } from 'node:events'\nconst a = new EventEmitter(), b = new EventEmitter()\nfunction target() {}\na.on('x', target)\nfunction user() { a.emit('x') }\nfunction bystander() { b.emit('x') }"
    },
    "memo": {
        "a.jsx": "import { memo } from 'react'\nfunction target() {}\nexport default memo(target)",
        "b.jsx": "import A from './a'\nfunction user() { return <A /> }",
    },
    "lazy": {
        "a.jsx": "export default function target() {}",
        "b.jsx": "import React from 'react'\nconst A = React.lazy(() => import('./a'))\nfunction user() { return <A /> }",
    },
    "connect": {
        "a.jsx": "import { connect } from 'react-redux'\nfunction target() {}\nconst A = connect(s => s)(target)\nfunction user() { return <A /> }"
    },
    "zustand": {
        "a.js": "import { create } from 'zustand'\nconst use = create(set => ({ target: () => set() }))\nfunction user() { use.getState().target() }"
    },
    "zustand selector": {
        "a.ts": "import { create } from 'zustand'\nconst use = create<S>()(set => ({ target: () => set() }))\nfunction user() { const go = use(s => s.target); go() }"
    },
    "pinia": {
        "a.js": "import { defineStore } from 'pinia'\nconst use = defineStore('x', { actions: { target() {} } })\nfunction user() { use().target() }"
    },
    "lombok": {
        "A.java": "import lombok.Data;\n@Data class A { int target; }\nclass B { void user(A a) { a.getTarget(); } }"
    },
    "bean": {
        "A.java": "class A { void target() {} void user(ApplicationContext c) { c.getBean(A.class).target(); } }"
    },
    "spring event": {
        "A.java": "class E {}\nclass A { @EventListener void target(E e) {}\n void user(ApplicationEventPublisher p) { p.publishEvent(new E()); } }"
    },
    "service": {
        "A.cs": "class A { void target() {} void user(IServiceProvider p) { p.GetRequiredService<A>().target(); } }"
    },
    "rails callback": {
        "a.rb": "class Base < ActionController::Base\n  def target; end\nend",
        "b.rb": "class User < Base\n  before_action :target\nend",
    },
    "activerecord": {
        "a.rb": "class M < ActiveRecord::Base\n  def target; end\nend\ndef user\n  M.where(a: 1).first.target\nend"
    },
    "laravel": {
        "a.php": "<?php\nnamespace App;\nclass A { function target() {} }\nfunction user() { app(A::class)->target(); }"
    },
}  # fmt: skip


@pytest.mark.parametrize("kind", USES)
def test_a_use_through_a_framework_is_an_edge(kind):
    edges = [e for e in Project(USES[kind]).edges if e.target.endswith("target")]
    users = {
        e.source.rpartition("::")[2].rpartition(".")[2].lower() for e in edges if "::" in e.source
    }
    assert users == {"user"}
    assert not any(e.target.startswith("q/") for e in edges)


@pytest.mark.parametrize(
    ("files", "kind", "entry", "edge"),
    [
        (
            {"a.rb": "class J < ActiveJob::Base\n  def perform; end\nend\ndef go\n  J.perform_later\nend"},
            "job", {"J": "J.perform"}, ("go", "J.perform", "activejob.perform"),
        ),
        (
            {"a.rb": "class J\n  include Sidekiq::Job\n  def perform; end\nend\ndef go\n  J.perform_async\nend"},
            "job", {"J": "J.perform"}, ("go", "J.perform", "sidekiq.perform"),
        ),
        (
            {"a.php": "<?php\nuse Illuminate\\Contracts\\Queue\\ShouldQueue;\nuse Illuminate\\Foundation\\Bus\\Dispatchable;\nclass J implements ShouldQueue { use Dispatchable; function handle() {} }\nfunction go() { J::dispatch(); }"},
            "job", {"J": "J.handle"}, ("go", "J.handle", "laravel.dispatch"),
        ),
        (
            {"p/t.py": "def run(): ...", "a.py": "def go(): return {'task': 'p.t.run', 'schedule': 5}"},
            "schedule", {"p.t.run": "run"}, ("go", "run", "python.dotted_path"),
        ),
        (
            {"x/management/commands/tidy.py": "from django.core import management as m\nclass Command(m.BaseCommand):\n    def handle(self): ...\ndef go(): m.call_command('tidy')"},
            "command", {"tidy": "Command.handle"}, ("go", "Command.handle", "django.command"),
        ),
        (
            {"a.py": "import s_pb2_grpc as g\nclass S(g.SeatsServicer):\n    def Book(self): ...\ndef go(c): g.SeatsStub(c).Book()"},
            "route", {"RPC /Seats/Book": "S.Book"}, ("go", "S.Book", "grpc.stub"),
        ),
    ],
)  # fmt: skip
def test_entries_and_what_starts_them(files, kind, entry, edge):
    project = Project(files)
    assert (entries(project, kind), ruled(project)) == (entry, {edge})


def test_a_namesake_of_a_framework_follows_no_rule():
    source = "def shared_task(f): ...\n@shared_task\ndef job(): ...\ndef go(): job.delay()"
    project = Project({"a.py": source})
    assert (entries(project, "job"), ruled(project)) == ({}, set())


def test_external_names_are_kept_through_aliases_and_bases():
    project = Project(
        {
            "compat.py": "from subprocess import run as start",
            "a.py": "import os, flask\nfrom compat import start\n"
            "class A(flask.Flask):\n    def f(self): start(os.sep); self.run(); eval('1')",
        }
    )
    assert {use for use in externals(project) if use[0] != "imports"} >= {
        ("calls", "subprocess.run"),
        ("calls", "flask.Flask.run"),
        ("calls", "builtins.eval"),
        ("references", "os.sep"),
        ("inherits", "flask.Flask"),
    }


@pytest.mark.parametrize(
    ("files", "origins"),
    [
        (
            {"package.json": '{"dependencies": {"vue": "3"}}', "tsconfig.json": '{"a": 1 "b": 2}', "a.ts": "import 'vue/x'\nimport 'fs'\nimport {f} from '@app/x'\nf()"},
            ["external", "stdlib", "unresolved"],
        ),
        (
            {"pyproject.toml": "[project]\ndependencies = ['PyYAML>=6']", "a.py": "import yaml, os\nfrom lost import f\nf()"},
            ["external", "stdlib", "unresolved"],
        ),
        (
            {"go.mod": "module a.b/m\nrequire x.y/z v1.0.0", "a.go": 'package a\nimport ("x.y/z/w"; "os"; "a.b/lost")\nfunc g() { lost.f() }'},
            ["external", "stdlib", "unresolved"],
        ),
    ],
)  # fmt: skip
def test_an_undeclared_import_is_unresolved_and_leaves_sites(files, origins):
    project = Project(files)
    assert [i.origin for links in project.links.values() for i in links.imports] == origins
    assert project.sites == {("calls", "f")}


def test_a_callback_belongs_to_the_scope_that_passed_it():
    project = Project(
        {
            "h.py": "def retry(f): f()",
            "a.py": "from h import retry\ndef x(): ...\ndef y(): ...\ndef a(): retry(x)\ndef b(): retry(y)",
        }
    )
    found = {(e.target, e.passed_by) for e in project.edges if e.source == "h.py::retry"}
    assert found == {("a.py::x", "a.py::a"), ("a.py::y", "a.py::b")}


def test_a_call_that_cannot_fit_is_marked():
    project = Project({"a.py": "def f(a, b=1): ...\nf(1)\nf()\nf(1, 2, 3)\nf(1, c=2)\nf(*x)"})
    assert [e.line for e in project.edges if not e.fits] == [3, 4, 5]


def test_syntax_calls_special_methods():
    names = ["getitem", "setitem", "delitem", "contains", "eq", "add", "len"]
    methods = "".join(f"    def __{name}__(self, *a): ...\n" for name in names)
    body = "def f(x: A): x[0]; x[0] = 1; del x[0]; 1 not in x; x == 1; x + 1; len(x)"
    project = Project({"a.py": f"class A:\n{methods}{body}"})
    assert project.targets("a.py::f") == {f"a.py::A.__{name}__" for name in names}


def test_what_belongs_to_another_project_or_to_tests_is_not_bound():
    project = Project(
        {
            "A/A.csproj": "<Project/>",
            "A/a.cs": "class Intake { void Go(ICheck c) => c.Run(); }",
            "B/B.csproj": "<Project/>",
            "B/b.cs": "global using Tools;\nclass Own { void Go(ICheck c) => c.Run(); }",
            "B/c.cs": "namespace Tools;\ninterface ICheck { void Run(); }",
            "a.js": "import { f } from 'lodash'\nf()",
            "test/fake/package.json": '{"name": "lodash"}',
            "test/fake/index.js": "export function f() {}",
        }
    )
    assert {e.source for e in project.edges if e.kind == "calls"} == {"B/b.cs::Own.Go"}


@pytest.mark.parametrize(
    ("route", "request_name", "expected"),
    [
        ("GET,POST /a/<id>/", "POST /a/…", True),
        ("GET /a/<id>", "PUT /a/1", False),
        ("ANY /api/a/:id", "GET …/a/1", True),
        ("GET /a/b", "GET /a/…", False),
        ("GET /files/<path:p>", "GET /files/a/b", True),
        ("GET /<slug>", "GET /other", False),
    ],
)
def test_which_route_serves_a_request(route, request_name, expected):
    assert serves(route, request_name) == expected


def test_a_shim_for_one_platform_does_not_take_the_librarys_place():
    call = '#include "../wince/shim.h"\nvoid f(void) { getenv("A"); }'
    shim = "char *getenv(const char *name) { return 0; }"
    project = Project({"wince/shim.h": shim, "wince/a.c": call, "unix/a.c": call})
    assert {e.source for e in project.edges if e.kind == "calls"} == {"wince/a.c::f"}
    assert project.sites == {("calls", "getenv")}


def test_a_gated_use_does_not_hide_a_glob():
    source = """
        mod a { pub fn f() {} }
        mod b { pub fn f() {} }
        #[cfg(test)]
        use self::a::f;
        use self::b::*;
        fn g() { f() }
    """
    project = Project({"src/lib.rs": source})
    assert project.targets("src/lib.rs::g") == {"src/lib.rs::a.f", "src/lib.rs::b.f"}


@pytest.mark.parametrize(
    ("files", "kind", "entry"),
    [
        (
            {"go.mod": "module m\nrequire github.com/spf13/cobra v1", "a.go": 'package m\nimport "github.com/spf13/cobra"\nfunc list() {}\nvar a = &cobra.Command{Use: "ls [dir]", RunE: list}\nvar b = &cobra.Command{Use: "rm", Run: func() {}}\nvar c = &cobra.Command{Use: "group"}'},
            "command", {"ls": "list", "rm": "b.Run"},
        ),
        (
            {"pyproject.toml": '[project.scripts]\nshop = "shop:cli.main"\ngone = "shop:gone"', "src/shop/__init__.py": "from . import cli", "src/shop/cli.py": "def main(): ...", "docs/x/shop.py": "cli = 1"},
            "command", {"shop": "main"},
        ),
        (
            {"pyproject.toml": '[tool.poetry.plugins.pytest11]\nshop = "plugin"', "plugin.py": "", "a.py": "name = '__main__'", "b.py": "if __name__ == '__main__': pass"},
            "main", {"pytest11: shop": "plugin.py", "b.py": "b.py"},
        ),
        (
            {"package.json": '{"name": "@a/shop", "bin": "./dist/cli.js"}', "src/cli.ts": "run()", "src/other.ts": ""},
            "command", {"shop": "src/cli.ts"},
        ),
        (
            {"a/management/commands/tidy.py": "from django_rich.management import RichCommand\nclass Command(RichCommand):\n    def handle(self): ..."},
            "command", {"tidy": "Command.handle"},
        ),
        (
            {"A.kt": '@RestController\n@RequestMapping("/a")\nclass A {\n  @RequestMapping(value = ["/b"], method = [RequestMethod.PUT]) fun b() {}\n  @GetMapping fun all() {}\n}'},
            "route", {"PUT /a/b": "A.b", "GET /a": "A.all"},
        ),
        (
            {"A.kt": 'package p\n@RestController @RequestMapping("/a") open class A { @PostMapping("/b") fun b() {} }'},
            "route", {"POST /a/b": "A.b"},
        ),
    ],
)  # fmt: skip
def test_entries_of_commands_manifests_and_kotlin(files, kind, entry):
    assert entries(Project(files), kind) == entry


GO_STUBS = """
package pb
type SeatsClient interface { Book() }
type UnimplementedSeatsServer struct{}
func (UnimplementedSeatsServer) Book() {}
"""
GRPC_SERVERS = [
    {"go.mod": "module m", "pb/s_grpc.pb.go": GO_STUBS, "s.go": 'package m\nimport "m/pb"\ntype S struct{ pb.UnimplementedSeatsServer }\nfunc (s *S) Book() {}\nfunc (s *S) Helper() {}'},
    {"S.java": "import io.grpc.stub.StreamObserver;\nclass S extends SeatsGrpc.SeatsImplBase { void book(Seat s, StreamObserver<Seat> o) {} void helper() {} }"},
    {"S.cs": "class S : Seats.SeatsBase { public override void Book(Seat s, ServerCallContext c) {} void Helper() {} }"},
    {"s_pb2_grpc.py": "class SeatsServicer:\n    def Book(self): ...", "s.py": "import s_pb2_grpc as g\nclass S(g.SeatsServicer):\n    def Book(self): ...\n    def Helper(self): ..."},
]  # fmt: skip


@pytest.mark.parametrize("server", GRPC_SERVERS)
def test_a_grpc_stub_reaches_its_server_in_any_language(server):
    clients = {
        "c/s_grpc.pb.go": GO_STUBS,
        "C.java": "class C { void go(Channel c) { SeatsGrpc.newBlockingStub(c).book(null); } }",
        "D.cs": "class D { void Go(Seats.SeatsClient c) { c.BookAsync(null); } }",
    }
    project = Project(server | clients)
    assert list(entries(project)) == ["RPC /Seats/Book"]
    [handler] = entries(project).values()
    assert ruled(project) == {
        (s, handler, "grpc.stub") for s in ("SeatsClient.Book", "C.go", "D.Go")
    }


@pytest.mark.parametrize(
    ("files", "source", "target"),
    [
        ({"a.rb": "class Member; def pay; end; end\nclass Loan < ApplicationRecord\n  belongs_to :member\n  def go = member.pay\nend"}, "a.rb::Loan.go", "a.rb::Member.pay"),
        ({"a.rb": "class Fee; def pay; end; end\nclass Loan\n  has_many :dues, class_name: 'Fee'\n  def go = dues.each { |due| due.pay }\nend"}, "a.rb::Loan.go", "a.rb::Fee.pay"),
        ({"A.java": "class Loan { void pay() {} }\ninterface Loans extends JpaRepository<Loan, Long> {}\nclass A { void go(Loans all) { all.findById(1).orElseThrow().pay(); } }"}, "A.java::A.go", "A.java::Loan.pay"),
        ({"A.java": "class Loan { void pay() {} }\ninterface Loans extends JpaRepository<Loan, Long> {}\nclass A { void go(Loans all) { for (var loan : all.findAll()) loan.pay(); } }"}, "A.java::A.go", "A.java::Loan.pay"),
        ({"A.kt": "class Clock {\n  fun now() {}\n}\nfun go(c: ApplicationContext) { c.getBean(Clock::class.java).now() }"}, "A.kt::go", "A.kt::Clock.now"),
    ],
)  # fmt: skip
def test_records_and_beans_have_their_type(files, source, target):
    assert target in Project(files).targets(source)


def test_a_view_with_no_permissions_of_its_own_shows_the_default():
    files = {
        "settings.py": "INSTALLED_APPS = []\nREST_FRAMEWORK = {'DEFAULT_PERMISSION_CLASSES': ['rest_framework.permissions.IsAdminUser']}",
        "urls.py": """
            from django import urls, views
            from rest_framework.views import APIView
            class A(APIView):
                def get(self): ...
            class B(A): permission_classes = []
            class C(views.View):
                def get(self): ...
            urlpatterns = [urls.path("a", A.as_view()), urls.path("b", B.as_view()), urls.path("c", C.as_view())]
        """,
    }
    assert guards(Project(files)) == {
        "GET /a": ("permission_classes=[IsAdminUser] (by default)",),
        "GET /b": ("permission_classes=[]",),
    }


def test_a_call_through_an_outside_trait_is_a_site_if_the_project_implements_it():
    code = """
        use std::str::FromStr;
        struct A;
        impl Default for A { fn default() -> A { A } }
        impl FromStr for A { fn from_str(s: &str) -> A { A } }
        fn go() { Default::default(); FromStr::from_str(""); String::default(); Clone::clone(&1); }
        fn other() { String::from_str(""); }
    """
    [links] = Project({"lib.rs": code}).links.values()
    assert {(s.source, s.name) for s in links.sites} == {
        ("lib.rs::go", "default"),
        ("lib.rs::go", "from_str"),
    }
