"""`tests` follows what runs with no call written, and no way that a test cannot take."""

import pytest

from sleuth.query.doubt import doubts_of
from tests.query.helpers import named, names, scopes, step, where, write
from tests.query.test_reach import path

CODE = """
import json
def deep(): ...
def listed(): ...
def prepared(): ...
def audit(): ...
class Shape:
    def area(self): ...
class Circle(Shape):
    def area(self): ...
class Square(Shape):
    def area(self): ...
class Star(Shape):
    def area(self): ...
def wire(): Star()
def measure(shape: Shape): shape.area()
def compare(shape: Shape): shape.area()
class Middle(json.JSONEncoder): ...
class Encoder(Middle):
    def default(self, value): deep()
JOBS = [listed]
def checked(f):
    def inner(): audit(); f()
    return inner
@checked
def save(): ...
@checked
def erase(): ...
def keep(): save()
def drop(): erase()
"""
TESTS = """
import unittest
from a import *
def test_circle(): measure(Circle())
def test_square(): measure(Square())
def test_encoder(): Encoder().encode(1)
def test_jobs(): print(JOBS)
def test_keep(): keep()
def test_drop(): drop()
class Prepared(unittest.TestCase):
    def setUp(self): prepared()
    def test_ready(self): ...
class Heir(Prepared):
    def test_also(self): ...
"""
SCRIPT = """
import { reset } from "./b";
describe("cart", () => {
  beforeEach(() => reset());
  it("starts empty", () => {});
});
describe("other", () => { it("is apart", () => {}) });
"""


@pytest.fixture
def host(tmp_path, open_host):
    files = {"a.py": CODE, "tests/test_a.py": TESTS, "b.test.ts": SCRIPT}
    return open_host(write(tmp_path, files | {"b.ts": "export function reset() {}"}))


def test_each_function_has_just_the_tests_that_can_run_it(host):
    expected = {
        "Circle.area": ["test_circle"],
        "deep": ["test_encoder"],
        "listed": ["test_jobs"],
        "prepared": ["Prepared.test_ready", "Heir.test_also"],
        "save": ["test_keep"],
        "audit": ["test_keep", "test_drop"],
        "reset": ["cart.starts empty"],
    }
    assert {name: names(scopes(host, named(name), step("tests"))) for name in expected} == expected


def test_a_zero_names_a_test_that_only_a_condition_kept_out(host):
    receipt = scopes(host, named("Star.area"), step("tests"))
    assert names(receipt) == []
    assert "such as test_circle would reach it through an override" in str(receipt)


def test_a_shared_wrapper_joins_no_caller_to_another_function(host):
    assert names(path(host, "keep", "audit")) == ["keep", "checked.inner", "audit"]
    assert names(path(host, "keep", "erase")) == []
    above = names(scopes(host, named("erase"), step("callers", depth=4)))
    assert set(above) == {"checked.inner", "drop", "test_drop"}


def test_a_receipt_says_when_callers_and_overrides_were_not_all_joined(host, monkeypatch):
    def receipts():
        areas = scopes(host, where(name="area"), step("callers"))
        return str(areas), str(scopes(host, named("Circle.area"), step("callers")))

    assert not any("pairs" in receipt for receipt in receipts())
    monkeypatch.setattr("sleuth.store.dispatch.MAX_PAIRS", 3)
    many, one = receipts()
    assert "joined to only some of the others" in many
    assert "pairs" not in one


BRANCHING = """
def always(): ...
def on_error(): ...
def far(): ...
class File:
    def close(self): ...
class Socket:
    def close(self): ...
def finish(things): things.anything.close()
def run(job):
    try:
        always()
    except OSError:
        on_error()
        far()
"""
BRANCHING_TESTS = """
from a import *
def test_run(): run(1)
def test_error(): on_error()
def test_always(): always()
def test_file(): finish(File())
def test_socket(): finish(Socket())
"""


def test_a_doubtful_way_yields_to_a_sure_one_and_can_be_asked_for(tmp_path, open_host):
    host = open_host(write(tmp_path, {"a.py": BRANCHING, "tests/test_a.py": BRANCHING_TESTS}))

    def tests(start, **options):
        receipt = scopes(host, start, step("tests", **options))
        return names(receipt), "unlikely=True lists them" in str(receipt)

    assert tests(named("always")) == (["test_always", "test_run"], False)
    assert tests(named("on_error")) == (["test_error"], True)
    assert tests(named("on_error"), unlikely=True) == (["test_error", "test_run"], False)
    assert tests(named("far")) == (["test_run"], False)
    assert tests(where(name=["on_error", "far"]))[0] == ["test_error", "test_run"]

    [closing] = scopes(host, named("File.close"), step("tests")).rows
    assert (closing.scope.name, closing.vias[0].certainty) == ("test_file", "candidate")


@pytest.mark.parametrize(
    "code",
    [
        """
        def f(  #0
            match,  #0
        ):  #0
            match = find()  #0
            for x in xs:  #0
                if x:  #1
        # a comment  #4
                    one()  #4
                elif y():  #9
                    two()  #9
            if a:  #0
                if b:  #3
                    if c:  #6
                        raise Error(  #14
                            why()  #14
                        )  #14
            last()  #0
        """,
        """
        void F()  #0
        {  #0
            if (a)  #0
            {  #3
                One();  #3
            } else {  #0
                Two();  #3
            }  #3
            try {  #0
                Three();  #0
            } catch (e) {  #8
                Four();  #8
            }  #8
            switch (Kind()) {  #0
            case 1:  #8
                Five();  #8
            }  #8
            Last();  #0
        """,
    ],
)
def test_a_line_is_as_doubtful_as_the_statements_around_it(code):
    lines = [line.rpartition("  #") for line in code.splitlines() if line.strip()]
    assert doubts_of([text for text, _, _ in lines]) == [int(doubt) for _, _, doubt in lines]


UNASKED = {
    "a.py": """
def reset(): ...
def seed(): ...
def connect(): ...
def sample(): ...
def serve(): ...
class App:
    def __call__(self): serve()
def main(): App()()
""",
    "tests/web/conftest.py": """
import a, pytest
@pytest.fixture(autouse=True)
def clean(): a.reset()
@pytest.fixture
def unused(): a.connect()
""",
    "tests/web/test_pages.py": """
import a, pytest, server
def setup_module(): a.seed()
@pytest.mark.parametrize("case", [a.sample()])
def test_cases(case): ...
def test_served(): server.run(a.App())
""",
    "tests/test_apart.py": "def test_apart(): ...",
}


def test_what_the_runner_or_a_library_runs_counts_for_its_tests(tmp_path, open_host):
    host = open_host(write(tmp_path, UNASKED))
    expected = {
        "reset": {"test_cases", "test_served"},
        "seed": {"test_cases", "test_served"},
        "connect": set(),
        "sample": {"test_cases"},
        "serve": {"test_served"},
    }
    found = {name: set(names(scopes(host, named(name), step("tests")))) for name in expected}
    assert found == expected


INHERITED = {
    "a.py": "def connect(): ...\ndef clean(): ...\ndef build(): ...\ndef extra(): ...",
    "test_a.py": """
import a, pytest
class Suite:
    def make(self): ...
    def test_shared(self): self.make()
class Between(Suite): ...
class TestDisk(Between):
    def setup_method(self): a.connect()
    def make(self): a.build()
    @pytest.fixture(autouse=True)
    def cleaned(self): a.clean()
    @pytest.fixture
    def more(self): a.extra()
    def test_own(self, cleaned, more): ...
class TestOther(Suite):
    def test_other(self): ...
""",
}


def test_an_inherited_test_runs_with_the_set_up_of_each_heir(tmp_path, open_host):
    host = open_host(write(tmp_path, INHERITED))
    expected = {
        "connect": {"Suite.test_shared", "TestDisk.test_own"},
        "clean": {"Suite.test_shared", "TestDisk.test_own"},
        "build": {"Suite.test_shared"},
        "extra": {"TestDisk.test_own"},
    }
    found = {name: set(names(scopes(host, named(name), step("tests")))) for name in expected}
    assert found == expected


def test_a_fixture_of_a_class_may_be_asked_for_unseen(tmp_path, open_host):
    host = open_host(write(tmp_path, INHERITED))
    found = names(scopes(host, named("extra"), step("tests", unlikely=True)))
    assert set(found) == {"Suite.test_shared", "TestDisk.test_own"}
