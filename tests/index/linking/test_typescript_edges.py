import pytest

from tests.index.linking.project import Project

SHAPES = {
    "lib/src/area.ts": "export function area() {}\nexport default function main() {}",
    "lib/src/index.ts": "export { area as size } from './area.js'\nexport * from './loop'",
    "lib/src/loop.ts": "export * from './index'\nexport * as all from './area'",
    "lib/package.json": '{"name": "@co/lib",'
    ' "exports": {".": "./dist/index.js", "./*": "./dist/*.js"}}',
    "tsconfig.base.json": "{ // aliases\n"
    ' "compilerOptions": {"paths": {"~/*": ["lib/src/*"],}} /**/ }',
    "app/tsconfig.json": '\ufeff{"extends": "../tsconfig.base"}',
}


@pytest.mark.parametrize(
    "code",
    [
        "import { size } from '../lib/src'; function go() { size() }",
        "import { area as a } from '../lib/src/area.js'; function go() { a() }",
        "import * as lib from '@co/lib'; function go() { lib.all.area() }",
        "import { area } from '@co/lib/area'; const go = () => area()",
        "import { area } from '~/area'; function go() { [1].map(() => area()) }",
        "async function go() { const { area } = await import('~/area'); area() }",
        "const { size } = require('@co/lib'); function go() { size.call(null) }",
        "import { area as Area } from '~/area'; const go = memo(() => <div><Area /></div>)",
    ],
)
def test_an_import_reaches_the_definition(code):
    project = Project({**SHAPES, "app/main.tsx": code})
    assert project.targets("app/main.tsx::go") == {"lib/src/area.ts::area"}


@pytest.mark.parametrize("suffix", ["ts", "js"])
def test_beside_its_compiled_file_a_source_is_what_typescript_imports(suffix):
    files = dict.fromkeys(["area.ts", "area.js"], "export function area() {}")
    files[f"a.{suffix}"] = "import { area } from './area.js'; function go() { area() }"
    assert Project(files).targets(f"a.{suffix}::go") == {f"area.{suffix}::area"}


def test_a_name_missing_from_a_barrel_cycle_is_a_site():
    project = Project({**SHAPES, "app/a.ts": "import { ghost } from '@co/lib'; ghost()"})
    assert project.sites == {("calls", "ghost")}


DOORS = """
class Door { open() {} painted(): this { return this } static make() { return new Door() } }
class Gate { open() {} }
interface Box<T> { take(): T }
type Pair = { left: Door }
class House { back?: Door; constructor(private front: Door) {} get side(): Door { return x } }
function each(visit: (door: Door) => void) {}
function same<T>(x: T): T { return x }
type Visit<T> = (item: T) => void
type VisitBox<T> = Visit<Box<T>>
function watch(watcher: { next: Visit<Door>; done(last: Door): void }) {}
async function load(): Promise<Door> {}
"""


@pytest.mark.parametrize(
    "code",
    [
        "function go() { new Door().painted().open() }",
        "function go() { Door.make().open() }",
        "function go(h: House) { h.front.open() }",
        "function go({ back }: House) { back?.open() }",
        "function go(h: House) { h.side!.open() }",
        "function go(b: Box<Door>) { b.take().open() }",
        "function go(p: Pair) { p.left.open() }",
        "function go() { each((d) => d.open()) }",
        "function go(ds: Door[]) { ds.forEach(d => d.open()) }",
        "function go(ds: Map<string, Door>) { for (const d of ds.values()) d.open() }",
        "function go(): VisitBox<Door> { return (b) => b.take().open() }",
        "const go: Visit<Door> = (d) => d.open()",
        "function go() { same(new Door()).open() }",
        "async function go() { (await load()).open() }",
        "function go(x: unknown) { (x as Door).open() }",
        "function go(x: unknown) { if (x instanceof Door) x.open() }",
        "function go(d: Door) { { const d = new Gate() } d.open() }",
    ],
)
def test_the_receiver_decides_which_method_is_called(code):
    project = Project({"a.ts": DOORS + code})
    assert {t for t in project.targets("a.ts::go") if t.endswith(".open")} == {"a.ts::Door.open"}


def test_the_methods_of_an_object_take_their_types_from_its_place():
    code = "watch({ next: (d) => d.open(), done(d) { d.open() } })"
    project = Project({"a.ts": DOORS + code})
    assert project.targets("a.ts::next") == project.targets("a.ts::done") == {"a.ts::Door.open"}


def test_a_call_through_an_interface_dispatches_to_its_implementations():
    project = Project(
        {
            "i.ts": "export interface Draw { draw(): void }\nfunction go(d: Draw) { d.draw() }",
            "g.ts": """
                import type { Draw } from './i'
                class Base { constructor() {} }
                class Grid extends Base implements Draw { constructor() { super() } draw() {} }
                """,
        }
    )
    assert project.targets("i.ts::go") == {"i.ts::Draw.draw"}
    assert project.targets("i.ts::go", certainty="dispatch") == {"g.ts::Grid.draw"}
    assert project.targets("g.ts::Grid", "inherits") == {"g.ts::Base", "i.ts::Draw"}
    assert project.targets("g.ts::Grid.constructor") == {"g.ts::Base.constructor"}


def test_a_wrapped_function_owns_its_calls():
    code = """
        function draw() {}
        export default memo(() => draw())
        function Cart() { const pay = useCallback(() => draw(), []); pay() }
        """
    project = Project({"a.tsx": code})
    assert (
        project.targets("a.tsx::default") == project.targets("a.tsx::Cart.pay") == {"a.tsx::draw"}
    )
    assert project.targets("a.tsx::Cart") == {"a.tsx::Cart.pay"}


def test_a_call_through_an_alias_calls_the_alias_and_its_function():
    code = "function make() {}\nexport const old = make\nfunction go() { old() }"
    assert Project({"a.ts": code}).targets("a.ts::go") == {"a.ts::old", "a.ts::make"}


def test_an_arrow_in_a_component_owns_its_calls():
    code = "function charge() {}\nfunction Cart() { const pay = () => charge() }"
    project = Project({"a.tsx": code})
    assert project.targets("a.tsx::Cart.pay") == {"a.tsx::charge"}
    assert project.targets("a.tsx::Cart") == set()


@pytest.mark.parametrize("copy", ["Object.assign", "mixin"])
def test_an_object_has_the_members_that_are_copied_into_it(copy):
    code = f"""
        var mixin = require('merge-descriptors'), proto = {{ use() {{}} }}
        function create() {{ var app = function () {{}}; {copy}(app, proto); return app }}
        function go() {{ create().use() }}
        """
    assert Project({"a.js": code}).targets("a.js::go") == {"a.js::create", "a.js::proto.use"}


def test_commonjs_exports_and_prototypes():
    project = Project(
        {
            "view.js": """
                module.exports = View
                function View() { this.lookup() }
                View.prototype.lookup = function () {}
                View.prototype.render = function () { this.lookup() }
                """,
            "util.js": "exports.tidy = function () {}\nexports.all = () => exports.tidy()",
            "app.js": "var app = exports = module.exports = {}\napp.use = function () {}",
            "main.js": """
                const View = require('./view'), { tidy } = require('./util')
                function go() { new View().render(); tidy(); require('./app').use() }
                """,
        }
    )
    assert project.targets("main.js::go") == {
        "view.js::View",
        "view.js::View.render",
        "util.js::tidy",
        "app.js::use",
    }
    assert project.targets("view.js::View.render") == {"view.js::View.lookup"}
    assert project.targets("util.js::all") == {"util.js::tidy"}


def test_the_outside_world_leaves_no_site():
    code = (
        "import fs from 'node:fs'; import z from 'zod'; fs.read(); z.a(); console.log('a'.trim())"
    )
    project = Project({"a.ts": code})
    assert project.sites == set()
    assert [i.origin for i in project.links["a.ts"].imports] == ["stdlib", "external"]
