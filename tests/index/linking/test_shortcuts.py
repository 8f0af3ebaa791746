"""What the walker reads from text, and what the linker reuses, equals the long way's result."""

import pytest

from sleuth.index.languages import LANGUAGES, load, parse_code
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.resolver import Rules
from tests.index.linking.project import Project

DOTTED = """
import os
class Cart:
    def pay(self, card):
        os·path·join(card·owner·name, self·__class__·rate, missing·a·b·c·d·e·f·g·h·i·j)
        return None·x, True·real·imag, print·__name__, match·group(), size·größe·value
"""


def test_a_dotted_name_gives_the_facts_of_its_nodes():
    """With spaces around its dots, it is read node by node."""
    plain, spaced = (parse_code("a.py", DOTTED.replace("·", d), "python") for d in (".", " . "))
    assert not plain.problem
    assert plain.facts == spaced.facts


def test_each_call_of_one_function_is_checked_by_its_own_arguments():
    project = Project({"a.py": "def pay(a): pass\npay(1)\npay()\npay(2)\npay(1, 2)\n"})
    fits = {edge.line: edge.fits for edge in project.edges if edge.kind == "calls"}
    assert fits == {2: True, 3: False, 4: True, 5: False}


def test_each_call_of_one_function_passes_its_own_arguments():
    source = "def run(f): f()\ndef a(): pass\ndef b(): pass\nrun(a)\nrun(b)\n"
    assert Project({"a.py": source}).targets("a.py::run") == {"a.py::a", "a.py::b"}


@pytest.mark.parametrize("package", sorted({row.rules for row in LANGUAGES.values()} - {""}))
def test_rules_that_may_reject_a_lone_function_say_so(package):
    """Otherwise their `decide` is not asked. That of `typed` only rejects rivals."""
    rules: Rules = load(f"{package}.rules:RULES")
    is_own = rules.calls.decide.__qualname__ not in (
        Calls.decide.__qualname__,
        "OverloadedCalls.decide",
    )
    assert rules.calls.judges_lone_functions == is_own
