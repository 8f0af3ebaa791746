"""Calls that happen in Python though no name at the call says so."""

import pytest

from tests.index.linking.project import Project


def dispatched(project, source):
    return {target.partition("::")[2] for target in project.targets(source, certainty="dispatch")}


TYPES = """
from typing import Awaitable, Callable
class Message: ...
class Reply: ...
Send = Callable[[Message], Awaitable[None]]
"""
SENDERS = """
from kinds import Message, Reply
async def handed_over(message: Message) -> None: ...
async def only_called(message: Message) -> None: ...
async def other_result(message: Message) -> Reply: ...
async def other_parameter(reply: Reply) -> None: ...
class Logger:
    async def __call__(self, message: Message) -> None: ...
def wire(bus): bus.add(handed_over, other_result, other_parameter); only_called(Message())
"""


def test_a_named_function_type_reaches_the_functions_of_that_type_that_are_values():
    user = """
    from typing import Awaitable, Callable
    from kinds import Message, Send
    class Socket:
        def __init__(self, send: Send): self._send = send
        async def close(self): await self._send(Message())
    async def unnamed(send: Callable[[Message], Awaitable[None]]): await send(None)
    """
    fake = "from kinds import Message\nasync def fake(m: Message) -> None: ...\nprint(fake)"
    files = {"kinds.py": TYPES, "senders.py": SENDERS, "user.py": user, "tests/test_a.py": fake}
    project = Project(files)
    assert dispatched(project, "user.py::Socket.close") == {"handed_over", "Logger.__call__"}
    assert not any("senders" in target for target in project.targets("user.py::Socket.close"))
    assert dispatched(project, "user.py::unnamed") == set()


def test_a_function_type_of_outside_types_alone_reaches_nothing():
    code = """
    from typing import Callable
    Hook = Callable[[str], None]
    def log(text: str) -> None: ...
    print(log)
    def run(hook: Hook): hook("a")
    """
    assert dispatched(Project({"a.py": code}), "a.py::run") == set()


@pytest.mark.parametrize(
    "returned", ["inner", "cast(F, inner)", "update_wrapper(inner, f)", "wraps(f)(inner)"]
)
def test_a_call_of_a_decorated_function_also_runs_the_wrapper(returned):
    marks = f"""
    def checked(f: F) -> F:
        def inner(): return f()
        return {returned}
    def tagged(tag):
        def apply(f): return f
        return apply
    """
    code = """
    from marks import checked, tagged
    @tagged("a")
    @checked
    def save(): ...
    @tagged("b")
    def load(): ...
    def go(): save()
    def other(): load()
    """
    project = Project({"marks.py": marks, "a.py": code})
    assert project.targets("a.py::go") == {"a.py::save"}
    assert dispatched(project, "a.py::go") == {"checked.inner"}
    assert dispatched(project, "a.py::other") == set()


@pytest.mark.parametrize("name", ['f"visit_{kind}"', '"visit_" + kind', '"visit_%s" % kind'])
def test_a_method_that_is_picked_by_a_prefix_is_dispatched_to(name):
    base = f"""
    class Visitor:
        def pick(self, kind) -> "Handler": return getattr(self, {name}, None)
        def visit(self, kind): self.pick(kind)()
    class Handler: ...
    """
    code = """
    from base import Visitor
    class Printer(Visitor):
        def visit_name(self): ...
        def leave_name(self): ...
    class Stranger:
        def visit_name(self): ...
    """
    project = Project({"base.py": base, "a.py": code})
    assert dispatched(project, "base.py::Visitor.visit") == {"Printer.visit_name"}


def test_a_class_in_a_variable_may_be_a_subclass():
    code = """
    class Door:
        def __init__(self): ...
        def open(self): ...
        def copy(self): return self.__class__()
    class Gate(Door):
        def __init__(self): ...
        def open(self): ...
    def build(kind: type[Door]): kind().open()
    def exact(): Door().open()
    def fail(door: Door): raise door
    """
    project = Project({"a.py": code})
    assert dispatched(project, "a.py::build") == {"Gate.__init__", "Gate.open"}
    assert dispatched(project, "a.py::Door.copy") == {"Gate.__init__"}
    assert dispatched(project, "a.py::exact") == dispatched(project, "a.py::fail") == set()


def test_setters_and_descriptors_run_also_where_a_subclass_assigns():
    code = """
    class Option:
        def __get__(self, instance, owner): ...
    class Base:
        limit = Option()
        @property
        def debug(self): ...
        @debug.setter
        def debug(self, value): ...
    class App(Base):
        def start(self): self.debug = True; self.limit = 1
        def check(self): return self.debug, self.limit
    def outside(app: App): app.debug = False
    """
    project = Project({"a.py": code})
    assert project.targets("a.py::App.start") == {"a.py::Base.debug#2"}
    assert project.targets("a.py::outside") == {"a.py::Base.debug#2"}
    read = {"a.py::Base.debug", "a.py::Base.limit", "a.py::Option.__get__"}
    assert project.targets("a.py::App.check", "references") == read


@pytest.mark.parametrize(
    "code",
    [
        "current: ContextVar[Door] = ContextVar('door')\ndef go(): current.get().open()",
        "def go(door: Door): getattr(door, 'open')()",
    ],
)
def test_a_method_is_found_through_a_holder_or_a_literal_name(code):
    head = "from contextvars import ContextVar\nclass Door:\n    def open(self): ...\n"
    assert Project({"a.py": head + code}).targets("a.py::go") == {"a.py::Door.open"}


def test_of_several_functions_that_objects_keep_none_is_certain():
    code = """
    class Job:
        def __init__(self, work): self.work = work
        def run(self): self.work()
    def save(): ...
    def erase(): ...
    def keep(): Job(save).run()
    """
    assert "a.py::save" in Project({"a.py": code}).targets("a.py::Job.run")
    project = Project({"a.py": code + "def drop(): Job(erase).run()"})
    assert dispatched(project, "a.py::Job.run") == {"save", "erase"}
    assert project.targets("a.py::Job.run") == {"a.py::Job.work"}


def test_a_wrapper_that_several_functions_share_runs_one_of_them():
    code = """
    def shared(f):
        def inner(): return f()
        return inner
    def lone(f):
        def inner(): return f()
        return inner
    def at_once(f): return f()
    @shared
    def save(): ...
    @shared
    def erase(): ...
    @lone
    def load(): ...
    def first(): ...
    def second(): ...
    def go(): at_once(first); at_once(second)
    """
    project = Project({"a.py": code})
    assert dispatched(project, "a.py::shared.inner") == {"save", "erase"}
    assert project.targets("a.py::shared.inner") == set()
    assert project.targets("a.py::lone.inner") == {"a.py::load"}
    assert project.targets("a.py::at_once") == {"a.py::first", "a.py::second"}


def test_a_generic_class_keeps_the_type_that_it_was_built_with():
    code = """
    from typing import Callable, Generic, TypeVar
    T = TypeVar("T")
    class Box(Generic[T]):
        def first(self) -> T: ...
        def all(self) -> list[T]: ...
    class Door:
        def open(self): ...
    Rule = Callable[[Door], bool]
    def is_shut(door: Door) -> bool: ...
    def make() -> Door: ...
    Makers = {Door: make}
    doors, rules = Box[Door](), Box[Rule]()
    print(is_shut)
    def one(): doors.first().open()
    def each():
        for door in doors.all(): door.open()
    def check():
        for rule in rules.all(): rule(None)
    def from_table(): Makers[Door]().open()
    """
    project = Project({"a.py": code})
    for source in ("one", "each", "from_table"):
        assert "a.py::Door.open" in project.targets(f"a.py::{source}")
    assert dispatched(project, "a.py::check") == {"is_shut"}


def test_building_an_object_runs_new_too():
    code = """
    class Base:
        def __new__(cls, *parts): ...
    class Word(Base):
        def __init__(self, text): ...
    def go(): Word("a")
    """
    expected = {"a.py::Word", "a.py::Word.__init__", "a.py::Base.__new__"}
    assert Project({"a.py": code}).targets("a.py::go") == expected


def test_truth_and_assigning_operators_run_special_methods():
    expected = {
        "if flag: pass": "Flag.__bool__",
        "if other and bag: pass": "Bag.__len__",
        "while not flag: pass": "Flag.__bool__",
        "return bag or other": "Bag.__len__",
        "return 1 if flag else bag": "Flag.__bool__",
        "bag += other": "Bag.__iadd__",
        "flag |= other": "Flag.__or__",
        "return other or bag": None,
        "if flag is None: pass": None,
    }
    code = """
class Flag:
    def __bool__(self): ...
    def __len__(self): ...
    def __or__(self, other): ...
class Bag:
    def __len__(self): ...
    def __add__(self, other): ...
    def __iadd__(self, other): ...
"""
    for number, statement in enumerate(expected):
        code += f"def f{number}(flag: Flag, bag: Bag, other):\n    {statement}\n"
    project = Project({"a.py": code})
    for number, (statement, method) in enumerate(expected.items()):
        wanted = {f"a.py::{method}"} if method else set()
        assert project.targets(f"a.py::f{number}") == wanted, statement
