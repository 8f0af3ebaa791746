"""No walk joins one caller of a helper to the function that another one passed it."""

import pytest

from tests.query.helpers import named, names, scopes, step, write
from tests.query.test_reach import path

CODE = """
def retry(work):
    return work()
def save(): pass
def erase(): pass
def keep(): retry(save)
def drop(): retry(erase)
def later(): drop()
def both():
    retry(save)
    later()
"""


@pytest.fixture
def host(tmp_path, open_host):
    return open_host(write(tmp_path, {"a.py": CODE}))


def test_a_callback_is_reached_only_from_whoever_passed_it(host):
    assert names(path(host, "keep", "save"))[-1] == "save"
    assert names(path(host, "keep", "erase")) == []
    assert set(names(scopes(host, named("keep"), step("callees", depth=5)))) == {"retry", "save"}
    above = names(scopes(host, named("erase"), step("callers", depth=5)))
    assert set(above) == {"retry", "drop", "later", "both"}


def test_a_path_goes_by_the_passer_though_the_helper_is_nearer_another_way(host):
    chain = names(path(host, "both", "erase"))
    assert (chain[:3], chain[-1]) == (["both", "later", "drop"], "erase")


def test_the_helper_itself_calls_every_callback(host):
    assert set(names(scopes(host, named("retry"), step("callees")))) == {"save", "erase"}
