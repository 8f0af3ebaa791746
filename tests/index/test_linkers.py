"""Linking in worker processes gives what one process does."""

import sys
import threading

import pytest

from sleuth import processes
from sleuth.index import linkers, pool
from sleuth.index.linking.shard import Shard
from sleuth.store.sqlite.memory import Memory
from tests.index.project import Project

BASE = """
class Base:
    def pay(self):
        pass
def use(base: Base):
    base.pay()
def run(callback):
    callback()
"""
USER = """
from base import Base, run
class Cart(Base):
    def pay(self):
        missing()
def hook():
    pass
run(hook)
"""
FILES = {"base.py": BASE, **{f"user{number}.py": USER for number in range(6)}}

# Stands in for a worker that the system ends, as when memory runs out.
FAULT = """
import sleuth.index.linking.shard as shard
real = shard.Shard.{0}
shard.Shard.{0} = lambda self, paths: os._exit(9) if "user4.py" in paths else real(self, paths)
importlib."""


def graph(project, **settings):
    with project.snapshot(**settings) as snapshot:
        return list(snapshot.all_edges()), snapshot.sites_named(["missing"]), snapshot.imports(None)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


@pytest.fixture
def serial(project, tmp_path, monkeypatch):
    """The graph that one process makes. From here on, three workers link."""
    found = graph(project, home=tmp_path / "serial")
    ends = {(edge.source, edge.target) for edge in found[0]}
    assert {("base.py::run", "user4.py::hook"), ("base.py::use", "user4.py::Cart.pay")} <= ends
    assert len(found[1]) == 6
    monkeypatch.setattr(linkers, "PARALLEL_FROM_FILES", 2)
    monkeypatch.setattr(linkers, "_BATCH_FILES", 1)
    monkeypatch.setattr(pool, "_cores", lambda: 3)
    return found


def test_workers_give_the_same_graph(project, serial, monkeypatch):
    monkeypatch.setattr(Shard, "first_pass", lambda *_: pytest.fail("linked in this process"))
    assert graph(project) == serial


def test_an_edit_that_many_files_read_is_linked_by_workers_and_here(project, serial):
    assert graph(project.write({"base.py": "class Base:\n    pass\n"})) != serial
    assert graph(project.write({"base.py": BASE})) == serial


def test_workers_find_packages_of_this_update_and_of_earlier_ones_without_asking(
    project, serial, monkeypatch
):
    def java(name, body=""):
        return {f"{name}.java": f"package shop; class {name} {{ static void go() {{ {body} }} }}"}

    graph(project.write(java("Old") | java("Gone")))
    (project.root / "Gone.java").unlink()
    project.write(java("New") | java("User", "Old.go(); New.go(); Gone.go();"))
    asked, get = [], Memory.get

    def noted(memory, key):
        if threading.current_thread().name.startswith("sleuth-index"):
            asked.append(key.partition(":")[0])
        return get(memory, key)

    monkeypatch.setattr(Memory, "get", noted)
    called = {e.target for e in graph(project)[0] if e.source == "User.java::User.go"}
    assert {"Old.java::Old.go", "New.java::New.go"} <= called
    assert not any(target.startswith("Gone") for target in called)
    assert "file" in asked
    assert "package" not in asked


@pytest.mark.parametrize("step", ["first_pass", "second_pass"])
def test_a_worker_that_dies_loses_no_links(project, serial, monkeypatch, step):
    monkeypatch.setattr(
        processes, "_PROGRAM", processes._PROGRAM.replace("\nimportlib.", FAULT.format(step))
    )
    assert graph(project) == serial


def test_files_are_linked_in_process_where_no_worker_can_start(project, serial, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(project.root / "absent"))
    assert graph(project) == serial
