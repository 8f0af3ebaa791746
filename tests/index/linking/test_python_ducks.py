"""Members of the classes that fit a use, where nothing says what a value is."""

import random

import pytest

from sleuth.graph import DUCK_RULE
from tests.index.linking.project import Project

DOORS = """
class Door:
    def unlock(self): return Key()
    def swing(self, angle): ...
    def close(self): ...
    def _oil(self): ...
    @property
    def width(self): ...
    def __len__(self): ...
class Hatch(Door):
    def swing(self, angle): ...
class Phone:
    def unlock(self): ...
class Key:
    def turn(self): ...
"""


def guessed(project, source="a.py::use"):
    edges = [e for e in project.edges if e.source == source and e.rule == DUCK_RULE]
    assert {edge.certainty for edge in edges} <= {"dispatch"}
    return {edge.target.partition("::")[2] for edge in edges}


@pytest.mark.parametrize(
    ("code", "members"),
    [
        ("def use(x): x.unlock(); x.swing(1)", "Door.unlock Door.swing"),
        ("def use(x): x.unlock().turn(); x.width", "Door.unlock Door.width Key.turn"),
        ("def use(front_door): front_door.unlock(); len(front_door)", "Door.unlock Door.__len__"),
        ("def use(phones):\n  for x in phones: x.unlock()", "Phone.unlock"),
        ("def use(phones):\n  for x in phones.values(): x.unlock()", "Phone.unlock"),
        ("def use(phones):\n  for _, x in phones.items(): x.unlock()", "Phone.unlock"),
        ("def use(door): door.unlock(); door.colour = 1", "Door.unlock"),
        ("def use(x): x.unlock(); x.swing()", "Door.unlock"),
    ],
)
def test_two_signs_tell_a_class(code, members):
    project = Project({"doors.py": DOORS, "a.py": code})
    assert guessed(project) == set(members.split())
    assert not project.targets("a.py::use") and ("calls", "unlock") in project.sites


@pytest.mark.parametrize(
    "code",
    [
        "def use(x): x.swing(1)",
        "def use(x): x._oil()",
        "def use(x): x.swing(1); x.close()",
        "def use(door): door.close()",
        "def use(door): door.unlock(); door.swing(1); door.paint()",
        "import library\ndef use(door: library.Door): door.unlock(); door.swing(1)",
    ],
)
def test_one_name_or_a_class_that_lacks_a_member_tells_nothing(code):
    assert guessed(Project({"doors.py": DOORS, "a.py": code})) == set()


def test_a_private_member_is_told_in_its_own_file():
    assert guessed(Project({"a.py": DOORS + "def use(x): x._oil()"})) == {"Door._oil"}


def test_heirs_fit_where_their_base_lacks_a_member():
    heirs = [f"Kind{n}" for n in range(4)]
    code = "class Base:\n  label = flags = ''\ndef use(x): x.label; x.flags; x.shown()\n"
    code += "".join(f"class {heir}(Base):\n  def shown(self): ...\n" for heir in heirs)
    assert guessed(Project({"a.py": code})) == {f"{heir}.shown" for heir in heirs}


def test_overrides_may_run_but_a_fake_is_never_guessed():
    code = "def use(x): x.unlock(); x.swing(1)"
    project = Project({"doors.py": DOORS, "a.py": code})
    assert "doors.py::Hatch.swing" in project.targets("a.py::use", certainty="dispatch")
    project.update({"doors.py": None, "tests/fakes.py": DOORS})
    assert not [edge for edge in project.edges if edge.source == "a.py::use"]


HEIRS = """
from a import Task, Logged
class Fast:
    def __init__(self): ...
class Store:
    def save(self): ...
class Quiet:
    def log(self): ...
class Mail(Task):
    engine = Fast
    def execute(self): ...
class Kept(Quiet, Logged, Store): ...
class Stranger:
    engine = Store
    def execute(self): ...
"""


@pytest.mark.parametrize(
    ("cls", "body", "members"),
    [
        ("Task", "self.execute()", "Mail.execute"),
        ("Task", "self.engine()", "Fast Fast.__init__"),
        ("Logged", "self.save()", "Store.save"),
        ("Logged", "super().save()", "Store.save"),
        ("Logged", "self.log()", "Quiet.log"),
        ("Logged", "super().log()", ""),
    ],
)
def test_heirs_and_their_other_bases_supply_members(cls, body, members):
    code = f"class {cls}:\n  engine = None\n  def log(self): ...\n  def use(self): {body}"
    project = Project({"heirs.py": HEIRS, "a.py": code})
    assert guessed(project, f"a.py::{cls}.use") == set(members.split())


def test_a_protocol_is_met_by_any_class_with_all_its_members():
    code = """
    from typing import Protocol
    class Opening(Protocol):
        def unlock(self): ...
        def swing(self, angle): ...
    def use(x: Opening): x.unlock()
    """
    project = Project({"doors.py": DOORS, "a.py": code})
    assert guessed(project) == {"Door.unlock"}
    assert project.targets("a.py::use") == {"a.py::Opening.unlock"}


@pytest.mark.parametrize(
    ("code", "members"),
    [
        ("def use(x: Request): x.user", {"Request.__getattr__"}),
        ("def use(request): request.user", {"Request.__getattr__"}),
        ("def use(x): x.user; x.host", set()),
        ("def use(x: Request): x.url", set()),
    ],
)
def test_a_missing_attribute_runs_getattr(code, members):
    request = "class Request:\n  url = ''\n  def __getattr__(self, name): ...\n"
    assert guessed(Project({"a.py": request + code})) == members


STATEMENTS = [
    "from {M} import *",
    "class {A}:\n    def {x}(self): self.{y}()\n    def {z}(self): return {B}()",
    "class {A}({B}):\n    {x} = {C}\n    def {y}(self): self.{z}()",
    "class {A}({B}, {C}):\n    def {x}(self): super().{y}()",
    "class {A}(Protocol):\n    def {x}(self): ...\ndef typed(it: {A}): it.{x}()",
    "class {A}:\n    def __getattr__(self, name): ...",
    "class {A}:\n    def get(self): return {B}()\n    {x} = property(get, get)",
    "def use(it): it.{x}().{z}(); it.{y}",
    "def named({a}): {a}.{x}(); {a}.{y} = 1",
]


def test_guesses_after_any_changes_equal_a_cold_build():
    count = 0
    for rng in map(random.Random, range(15)):

        def statement(rng=rng):
            classes = dict(zip("ABC", rng.sample(["Ant", "Bee", "Cow", "Doe"], 3), strict=True))
            members = dict(zip("xyz", rng.choices(["eat", "run", "_nap"], k=3), strict=True))
            others = {"M": rng.choice("abc"), "a": classes["A"].lower()}
            return rng.choice(STATEMENTS).format(**classes, **members, **others)

        files = {p: [statement() for _ in range(5)] for p in ("a.py", "b.py", "c.py", "test_a.py")}
        project = Project({path: "\n".join(lines) for path, lines in files.items()})
        for path in rng.choices(sorted(files), k=8):
            files[path][rng.randrange(5)] = statement()
            project.update({path: "\n".join(files[path])})
            cold = Project({path: "\n".join(lines) for path, lines in reversed(files.items())})
            assert project.links == cold.links
            assert project.dangling() == []
            count += sum(edge.rule == DUCK_RULE for edge in project.edges)
    assert count > 200


@pytest.mark.parametrize("statement", ["table[key]", "table[key] = 1", "key in table"])
def test_a_container_may_hash_and_compare_its_key(statement):
    key = "class Name:\n  def __hash__(self): ...\n  def __eq__(self, other): ...\n"
    project = Project({"a.py": f"{key}def use(table, key: Name): {statement}"})
    assert guessed(project) == {"Name.__hash__", "Name.__eq__"}
    assert not project.targets("a.py::use") and not project.sites
