"""Which of pytest's fixtures a test gets."""

import pytest

from tests.index.linking.project import Project

APP = "class Disk:\n  def save(self): ...\nclass Cloud:\n  def save(self): ...\n"
CONFTEST = """
import app, pytest
@pytest.fixture
def store(): return app.Disk()
@pytest.fixture
def cloud(): return app.Cloud()
"""
OWN = "  @pytest.fixture(scope='class')\n  def store(self): return app.Cloud()\n"
TEST = "def test_it(self, store): store.save()\n"


def linked(code):
    files = {"conftest.py": CONFTEST, "test_a.py": f"import app, pytest\n{code}"}
    return Project({"app.py": APP, **files})


def savers(project):
    saves = {edge.target for edge in project.edges if edge.target.endswith(".save")}
    return {save.removeprefix("app.py::").removesuffix(".save") for save in saves}


@pytest.mark.parametrize(
    ("code", "given"),
    [
        (f"class TestA:\n{OWN}  {TEST}", "Cloud"),
        (f"class TestA:\n  {TEST}{OWN}", "Cloud"),
        (f"class Base:\n{OWN}class TestA(Base):\n  {TEST}", "Cloud"),
        (f"class TestA:\n{OWN}  class TestInner:\n    {TEST}", "Cloud"),
        (f"class TestB:\n{OWN}class TestA:\n  {TEST}", "Disk"),
        (f"class TestA:\n  def store(self): return app.Cloud()\n  {TEST}", "Disk"),
        ("class TestA:\n  @pytest.fixture\n  def store(self, store): store.save()", "Disk"),
    ],
)
def test_the_fixture_of_a_class_hides_that_of_its_folder(code, given):
    assert savers(linked(code)) == {given}


@pytest.mark.parametrize(
    ("decorator", "asked", "given"),
    [
        ("fixture(params=['store'])", "'cloud'", "Cloud"),
        ("fixture(params=['store', 'cloud'])", "request.param", "Disk Cloud"),
        ("fixture(params=['store'], ids=['cloud'])", "request.param", "Disk"),
        ("mark.parametrize('cloud', ['store'])", "cloud", "Disk"),
        ("fixture", "request.param", ""),
    ],
)
def test_a_fixture_is_asked_for_by_its_name(decorator, asked, given):
    code = f"@pytest.{decorator}\ndef test_it(request): request.getfixturevalue({asked}).save()"
    assert savers(linked(code)) == set(given.split())


@pytest.mark.parametrize("user", ["def test_it(): ...", "class test_it: ..."])
def test_usefixtures_names_them(user):
    project = linked(f"@pytest.mark.usefixtures('cloud', 'tmp_path')\n{user}")
    assert project.targets("test_a.py::test_it", "references") == {"conftest.py::cloud"}
