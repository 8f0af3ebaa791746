"""Methods that a descriptor class decorates, and other code that Python runs unnamed."""

import pytest

from sleuth.graph import WRAPPER_RULE
from tests.index.linking.project import Project

KEEPS_IT = """
class lazy:
    def __init__(self, make): self.make = make
    def __get__(self, instance, owner): return self.make(instance)
"""
EXTENDS_PROPERTY = """
class lazy(property):
    def __init__(self, make): super().__init__(make)
    def __get__(self, instance, owner): return self.fget(instance)
"""
HOUSE = """
from tools import lazy
class Door:
    def open(self): ...
class House:
    @lazy
    def door(self): return Door()
    @lazy
    def roof(self): ...
def enter(house: House): house.door.open()
"""
GETTER = "tools.py::lazy.__get__"


@pytest.mark.parametrize("descriptor", [KEEPS_IT, EXTENDS_PROPERTY])
@pytest.mark.parametrize("name", ["lazy", "lazy_property"])
def test_a_descriptor_makes_a_property_and_wraps_it(descriptor, name):
    files = {"tools.py": descriptor, "a.py": HOUSE}
    project = Project({path: code.replace("lazy", name) for path, code in files.items()})
    getter = GETTER.replace("lazy", name)
    assert project.targets("a.py::enter") == {"a.py::Door.open"}
    assert "a.py::House.door" in project.targets("a.py::enter", "references")
    # With this rule and a passer, no walk goes from `enter` through the getter to `roof`.
    into = {(e.source, e.certainty, e.rule) for e in project.edges if e.target == getter}
    assert into == {("a.py::enter", "dispatch", WRAPPER_RULE)}
    out = {(e.target, e.passed_by) for e in project.edges if e.source == getter and e.passed_by}
    assert out == {("a.py::House.door", "a.py::House"), ("a.py::House.roof", "a.py::House")}


@pytest.mark.parametrize(
    "decorator",
    [KEEPS_IT + "    def __call__(self): ...\n", KEEPS_IT.replace("__get__", "get")],
    ids=["callable", "no descriptor"],
)
def test_a_method_stays_one_under_any_other_class(decorator):
    project = Project({"tools.py": KEEPS_IT, "a.py": HOUSE + "def call(h: House): h.door().open()"})
    project.update({"tools.py": decorator})
    assert project.targets("a.py::enter") == set()
    assert project.targets("a.py::call") == {"a.py::House.door", "a.py::Door.open"}


def test_only_the_constructor_of_property_keeps_a_getter():
    project = Project({"tools.py": EXTENDS_PROPERTY.replace("property", "dict"), "a.py": HOUSE})
    assert not [edge for edge in project.edges if edge.source == GETTER]


def test_syntax_runs_the_wrapper_of_a_special_method():
    code = """
    def logged(method):
        def wrapper(*arguments): return method(*arguments)
        return wrapper
    class Table:
        @logged
        def __setitem__(self, key, value): ...
    def fill(table: Table): table["a"] = 1
    """
    wrappers = Project({"a.py": code}).targets("a.py::fill", certainty="dispatch")
    assert wrappers == {"a.py::logged.wrapper"}


@pytest.mark.parametrize(
    ("base", "more", "expected"),
    [
        ("", "", {"a.py::Key.__eq__"}),
        ("", "    def __ne__(self, other): ...\n", {"a.py::Key.__ne__"}),
        ("dict", "", set()),
    ],
)
def test_inequality_falls_back_on_equality(base, more, expected):
    code = f"class Key({base}):\n    def __eq__(self, other): ...\n{more}def go(a: Key): a != 1"
    assert Project({"a.py": code}).targets("a.py::go") == expected


def test_a_name_may_be_defined_in_one_branch_and_assigned_in_the_other():
    code = """
    def plain(): ...
    def go(is_fast):
        if is_fast:
            def write(): ...
        else:
            write = plain
        write()
    """
    assert Project({"a.py": code}).targets("a.py::go") == {"a.py::go.write", "a.py::plain"}


ACCESSORS = """
class Door:
    def open(self): ...
def get(self): return Door()
def put(self, value): ...
def made(): return property(get, put)
class Field:
    def __get__(self, instance, owner): return Door()
    def __set__(self, instance, value): ...
"""


@pytest.mark.parametrize(
    ("value", "getter", "setter"),
    [
        ("property(get, put)", "get", "put"),
        ("property(fset=put, fget=get)", "get", "put"),
        ("made()", "get", "put"),
        ("door: Door = made()", "get", "put"),
        ("Field()", "Field.__get__", "Field.__set__"),
    ],
)
def test_an_attribute_runs_the_accessors_of_what_its_class_holds(value, getter, setter):
    house = f"""
    from tools import *
    class House:
        {value if ":" in value else f"door = {value}"}
        def build(self): self.door = 1
    def enter(house: House): house.door.open()
    """
    project = Project({"tools.py": ACCESSORS, "a.py": house})
    assert f"tools.py::{getter}" in project.targets("a.py::enter", "references")
    assert project.targets("a.py::enter") == {"tools.py::Door.open"}
    assert project.targets("a.py::House.build") == {f"tools.py::{setter}"}


@pytest.mark.parametrize(
    ("statement", "method"),
    [("x.size = 1", "__setattr__"), ("f'{x}'", "__str__"), ("f'a {x!r:>9}'", "__repr__")],
)
def test_assigning_and_formatting_run_special_methods(statement, method):
    methods = "".join(f"  def __{name}__(self, *a): ...\n" for name in ("setattr", "str", "repr"))
    project = Project({"a.py": f"class Box:\n{methods}def use(x: Box): {statement}"})
    assert project.targets("a.py::use") == {f"a.py::Box.{method}"}


@pytest.mark.parametrize(
    "table",
    [
        "TABLE: dict[str, Callable[[], None]] = {'a': one, 'b': two}",
        "TABLE: dict[str, Callable] = {'a': one, 'b': two}",
        "TABLE = dict(a=one, b=two)",
        "TABLE = dict([('a', one), ('b', two)])",
        "TABLE = dict({'a': one}, b=two)",
    ],
)
def test_a_table_holds_its_functions_however_it_is_written(table):
    code = f"def one(): ...\ndef two(): ...\n{table}\ndef use(key): TABLE[key]()"
    targets = Project({"a.py": code}).targets("a.py::use", certainty="dispatch")
    assert targets == {"a.py::one", "a.py::two"}


@pytest.mark.parametrize(
    ("statement", "resolved", "dispatch"),
    [
        ("chosen = TABLE.get(key); chosen()", "", "one two"),
        ("chosen = TABLE.pop(key); chosen()", "", "one two"),
        ("chosen = TABLE[key]; chosen()", "", "one two"),
        ("TABLE['a']()", "one", ""),
        ("[each() for each in TABLE.values()]", "one two", ""),
    ],
)
def test_an_entry_that_a_key_picks_is_one_of_several(statement, resolved, dispatch):
    code = (
        f"def one(): ...\ndef two(): ...\nTABLE = {{'a': one, 'b': two}}\ndef use(key): {statement}"
    )
    project = Project({"a.py": code})
    for certainty, names in (("resolved", resolved), ("dispatch", dispatch)):
        targets = project.targets("a.py::use", certainty=certainty)
        assert targets == {f"a.py::{name}" for name in names.split()}


def test_so_it_is_in_typescript():
    code = """
    function one() {}
    function two() {}
    const table = [one, two]
    function use(key: number) { table[key]() }
    """
    targets = Project({"a.ts": code}).targets("a.ts::use", certainty="dispatch")
    assert targets == {"a.ts::one", "a.ts::two"}


@pytest.mark.parametrize("name", ["'on_{}'.format(kind)", "text.lower()"])
def test_a_method_name_may_be_formatted_or_lowered(name):
    code = f"""
    class Reader:
        def on_text(self): ...
        def other(self): ...
        def use(self, kind):
            text = f"ON_{{kind}}"
            getattr(self, {name})()
    """
    targets = Project({"a.py": code}).targets("a.py::Reader.use", certainty="dispatch")
    assert targets == {"a.py::Reader.on_text"}


def test_a_function_fits_a_named_type_with_a_narrower_result_or_for_any():
    code = """
    from typing import Any, Callable, TypeAlias
    Logger: TypeAlias = Any
    class Event: ...
    Step = Callable[[Logger, Event], Event | str]
    def render(logger: object, event: Event) -> str: ...
    def drop(logger: Logger, event: Event) -> None: ...
    STEPS = [render, drop]
    def use(step: Step): step(1, 2)
    """
    assert Project({"a.py": code}).targets("a.py::use", certainty="dispatch") == {"a.py::render"}


def test_a_protocol_for_a_function_does_not_hide_the_function():
    code = """
    from typing import Protocol
    class Job(Protocol):
        def __call__(self): ...
    def clean(): ...
    job: Job = clean
    def use(): job()
    """
    assert "a.py::clean" in Project({"a.py": code}).targets("a.py::use")


def test_an_instance_may_replace_a_method():
    code = """
    class Codec:
        def dump(self): ...
        def use(self): self.dump()
    class Fast(Codec):
        def __init__(self): self.dump = self._dump; self.use = self._dump
        def _dump(self): ...
        def use(self): ...
    def main(codec: Fast): codec.use()
    """
    project = Project({"a.py": code})
    assert project.targets("a.py::Codec.use", certainty="dispatch") == {"a.py::Fast._dump"}
    assert project.targets("a.py::main") == {"a.py::Fast.use", "a.py::Fast._dump"}


def test_a_protocol_does_not_hide_the_class_that_is_given_for_it():
    code = """
    from typing import Protocol
    class Caller(Protocol):
        def get(self): ...
    class Client:
        def get(self): ...
        def __await__(self): ...
    class App:
        client_class: type[Caller]
        client_class = Client
        def client(self) -> Caller: return self.client_class()
    async def use(app: App, client: Client): app.client().get(); await client
    """
    assert Project({"a.py": code}).targets("a.py::use") == {
        f"a.py::{name}" for name in ("App.client", "Caller.get", "Client.get", "Client.__await__")
    }


def test_of_several_classes_given_for_a_protocol_none_is_sure():
    code = """
    from typing import Protocol
    class Sink(Protocol):
        def put(self): ...
    class File:
        def put(self): ...
    class Pipe:
        def put(self): ...
    def send(sink: Sink): sink.put()
    def main(): send(File()); send(Pipe())
    """
    project = Project({"a.py": code})
    assert project.targets("a.py::send") == {"a.py::Sink.put"}
    targets = project.targets("a.py::send", certainty="dispatch")
    assert targets == {"a.py::File.put", "a.py::Pipe.put"}


@pytest.mark.parametrize(
    ("line", "base", "kind"),
    [
        ("from typing import Protocol", "Protocol", "interface"),
        ("import typing as t", "t.Protocol[T]", "interface"),
        ("from compat import Protocol", "Protocol", "interface"),
        ("from typing import *", "Protocol", "interface"),
        ("import asyncio", "asyncio.Protocol", "class"),
        ("from twisted.internet import protocol", "protocol.Protocol", "class"),
        ("from wire import Protocol", "Protocol", "class"),
        ("class Protocol: ...", "Protocol", "class"),
    ],
)
def test_only_typings_protocol_makes_an_interface(line, base, kind):
    project = Project(
        {"a.py": f"{line}\nclass Echo({base}): ...", "wire.py": "class Protocol: ..."}
    )
    [echo] = [scope for scope in project.parsed["a.py"].scopes if scope.name == "Echo"]
    assert echo.kind == kind
    if "wire" in line:
        assert project.targets("a.py::Echo", "inherits") == {"wire.py::Protocol"}


def test_a_class_that_passes_itself_may_be_any_heir():
    code = """
    def build(kind): kind()
    class Field:
        def __init__(self): ...
        @classmethod
        def make(cls): build(cls)
    class Date(Field):
        def __init__(self): ...
    """
    targets = Project({"a.py": code}).targets("a.py::build", certainty="dispatch")
    assert targets == {"a.py::Date.__init__"}
