"""What mypyc would compile without a word, and wrongly. `.ci/compiled` tests the build itself."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "agent" / "sleuth"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
HOOK = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["hooks"]["custom"]


def files(key):
    return {path for pattern in HOOK[key] for path in PACKAGE.glob(pattern)}


@pytest.mark.parametrize("pattern", HOOK["compile"] + HOOK["interpret"])
def test_each_pattern_names_a_module(pattern):
    assert list(PACKAGE.glob(pattern))


@pytest.mark.parametrize(
    "construct",
    [r"\bcached_property\b", r"\(Struct\b"],
    ids=["a cached property keeps nothing", "a record loses its types"],
)
def test_no_compiled_module_has_what_compiling_breaks(construct):
    compiled = files("compile") - files("interpret")
    assert [path for path in compiled if re.search(construct, path.read_text("utf-8"))] == []


def test_the_build_uses_the_mypy_that_checks_the_source():
    [pinned] = re.findall(r"^mypy==\S+", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert pinned in HOOK["dependencies"]
