"""The second pass looks again only at the uses whose parameters have received something."""

from tests.index.linking.project import Project

DOOR = "class Door:\n    def open(self): ...\n"


def test_an_argument_is_followed_through_a_parameter_that_a_later_round_fills():
    text = "def inner(x): x.open()\ndef middle(y): inner(y)\ndef outer(z): middle(z)\nouter(Door())"
    project = Project({"a.py": DOOR + text})
    assert project.targets("a.py::inner") == {"a.py::Door.open"}
    assert ("calls", "open") not in project.sites


def test_a_site_stays_beside_a_resolved_namesake_on_its_line():
    text = "def f(unknown, door=Door()): unknown.open(); door.open()\ndef g(x): x()\ng(f)"
    project = Project({"a.py": DOOR + text})
    assert "a.py::Door.open" in project.targets("a.py::f")
    assert ("calls", "open") in project.sites
