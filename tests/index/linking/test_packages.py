"""Facts that Python and TypeScript never emit, built by hand as another language's unit would."""

import pytest

from sleuth.index import facts as f
from sleuth.index.languages import LANGUAGES, Language
from sleuth.index.languages.builder import FactBuilder
from sleuth.index.languages.outline import Outline
from sleuth.resources import is_compiled
from tests.index.linking.project import Project

pytestmark = pytest.mark.skipif(is_compiled(), reason="a compiled class has no new subclasses")


@pytest.fixture(autouse=True)
def toy_language(monkeypatch):
    monkeypatch.setitem(LANGUAGES, "toy", Language(("toy",), "", has_extensions=True))


class Toy(FactBuilder):
    implicit_this = True
    shares_names = True

    def __init__(self, path, package):
        super().__init__(path, "\n", "toy")
        self.definitions[0].package = package

    def type(self, name, base=None):
        index = self.define(f.CLASS, name, 1, Outline("class", 1, 1))
        self.bind_definition(index)
        if base:
            self.definitions[index].bases = (self.instance(self.lookup(base)),)
        return self.inside(index)

    def function(self, name, *parameters, body=lambda: None):
        index = self.define(f.FUNCTION, name, 1, Outline("method", 1, 1))
        self.bind_definition(index)

        def read():
            for parameter in parameters:
                self.add_parameter(parameter.lower(), self.instance(self.lookup(parameter)))
            body()

        self.later(index, read)


def door():
    file = Toy("door.toy", "co.house")
    with file.type("Door"):
        file.function("knock")
        file.function("knock", "Times")
    return file.finish()


def test_a_bare_call_finds_the_inherited_overload_in_another_file_of_the_package():
    file = Toy("gate.toy", "co.house")
    with file.type("Gate", base="Door"):
        file.function("knock")
        file.function("go", body=lambda: file.call(file.lookup("knock"), [f.EXTERNAL], 1))
    project = Project({"door.toy": door(), "gate.toy": file.finish()})
    assert project.targets("gate.toy::Gate.go") == {"door.toy::Door.knock#2"}
    assert project.targets("gate.toy::Gate.knock", "overrides") == {"door.toy::Door.knock"}
    project.update({"door.toy": None})
    assert project.sites == {("inherits", "Door")}


def test_a_method_declared_outside_its_type_is_found_through_an_import():
    extra = Toy("open.toy", "co.house")
    with extra.inside(extra.define(f.EXTENSION, "Door", 1)) as extension:
        extension.declared = extra.instance(extra.lookup("Door"))
        extra.function(
            "open", body=lambda: extra.call(extra.attribute(extra.this(), "knock"), [], 1)
        )
    user = Toy("main.toy", "app")
    user.definitions[0].stars = (user.import_module("co.house", 1),)
    user.function(
        "go", "Door", body=lambda: user.call(user.attribute(user.lookup("door"), "open"), [], 1)
    )
    dotted = user.attribute(user.attribute(user.add(f.Package("co")), "house"), "Door")
    user.call(dotted, [], 1)
    project = Project({"door.toy": door(), "main.toy": user.finish()})
    project.update({"open.toy": extra.finish()})
    assert project.targets("main.toy::go") == {"open.toy::Door.open"}
    assert project.targets("open.toy::Door.open") == {"door.toy::Door.knock"}
    assert project.targets("main.toy") == {"door.toy::Door"}
