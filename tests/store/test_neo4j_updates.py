"""An update of the shared store is whole or absent, small, and keeps to its own nodes."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from sleuth import SleuthError
from sleuth.store.neo4j import schema
from sleuth.store.neo4j.leases import WriteLease
from sleuth.store.neo4j.store import Neo4jStore
from sleuth.store.protocol import EVERYTHING
from tests.index.project import Project
from tests.store.servers import new_tenant, server_settings
from tests.store.test_conformance import everything

FILES = {
    "shop.py": "import tax\ndef total(x):\n    return tax.rate() + x.fee()\n",
    "tax.py": "def rate():\n    return 1\n",
    "old.py": "def pay(x):\n    x.gone()\n",
}
EDIT = {
    "tax.py": "\ndef rate():\n    return pay()\ndef pay(x):\n    x.new()\n",
    "old.py": b"\0\1\2\xff",
}


@pytest.fixture(scope="module")
def catalog():
    """One for all, since each new repository's index makes the server plan every query anew."""
    return new_tenant()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


@pytest.fixture
def store(catalog, project):
    store = Neo4jStore(catalog, "shop")
    publish(project, store)
    return store


def publish(project, store, *report):
    with project.snapshot() as local:
        return store.publish(local, None, *report)


def seen(source):
    with source.snapshot() as snapshot:
        return everything(snapshot)


def elements(catalog, uid):
    """Every node and relationship of a repository, with its properties."""
    rows = catalog.connection.run(
        """MATCH (n:SleuthScope|SleuthPart|SleuthName) WHERE n.key STARTS WITH $uid
        OPTIONAL MATCH (n)-[e]->(m) UNWIND [n, e, CASE WHEN m:SleuthDefinition THEN m END] AS x
        WITH DISTINCT x, n WHERE x IS NOT NULL
        RETURN elementId(x), coalesce(n.file, n.path, n.name), properties(x)""",
        uid=uid,
    )
    return {id: (place, properties) for id, place, properties in rows}


def size(catalog, name):
    return len(elements(catalog, catalog.find(name).uid))


def test_a_line_shift_writes_nothing_of_other_files(catalog, project, store):
    uid = catalog.find("shop").uid
    before = elements(catalog, uid)
    assert publish(project.write({"tax.py": "\n" + FILES["tax.py"]}), store) == 1
    after = elements(catalog, uid)
    changed = [
        (before.get(id) or after[id])[0] for id in before | after if before.get(id) != after.get(id)
    ]
    assert set(changed) == {"tax.py"}
    assert seen(store) == seen(project)


def test_an_equal_checkout_elsewhere_makes_no_generation(store, tmp_path):
    with store.snapshot() as before:
        assert publish(Project(tmp_path / "other", FILES), store) == 0
    with store.snapshot() as after:
        assert after.summary() == before.summary()


def test_no_reader_sees_half_an_update(project, store, monkeypatch):
    states, write = [], WriteLease.write
    old, new = seen(project), seen(project.write(EDIT))

    def write_and_look(*arguments, **parameters):
        write(*arguments, **parameters)
        if "next" in parameters or "state" in parameters:
            states.append(seen(store))

    monkeypatch.setattr(WriteLease, "write", write_and_look)
    publish(project, store)
    assert len(states) > 5
    assert states == [old] * (len(states) - 1) + [new]


def test_an_update_that_stops_at_any_write_leaves_a_whole_index(
    catalog, project, store, tmp_path, monkeypatch
):
    edited = Project(tmp_path / "edited", FILES | EDIT)
    old, new, write, clean = seen(project), seen(edited), WriteLease.write, size(catalog, "shop")

    def limited(*arguments, **parameters):
        if next(writes) == last:
            raise KeyboardInterrupt
        write(*arguments, **parameters)

    for last in count(2, 3):  # noqa: B007
        writes = count()
        with monkeypatch.context() as patch:
            patch.setattr(WriteLease, "write", limited)
            try:
                publish(edited, store)
                break
            except KeyboardInterrupt:
                pass
        assert seen(store) in (old, new)
        publish(project.write({"tax.py": "pass\n"}), store)
        publish(project.write(FILES), store)
        assert (seen(store), size(catalog, "shop")) == (old, clean)
    assert last > 10


KILLED = """
import json, os, sys
from sleuth.workspace.workspace import Workspace
from sleuth.settings import load_settings
from sleuth.store.neo4j import leases
leases.TURN_SECONDS = 1
def die(stage, done, total):
    if stage == "publishing" and done:
        os._exit(9)
workspace = Workspace(sys.argv[1], load_settings(**json.load(sys.stdin)))
workspace.shared.name = "shop"
workspace.read(print, die)
"""


def test_a_killed_publisher_leaves_the_last_index_and_then_its_turn(catalog, project, store):
    old = seen(store)
    given = json.dumps(server_settings() | {"tenant": catalog.tenant})
    command = [sys.executable, "-c", KILLED, project.write(EDIT).root]
    assert subprocess.run(command, input=given, text=True).returncode == 9
    assert seen(store) == old
    publish(project, store)
    assert seen(store) == seen(project) != old


def test_a_writer_that_lost_its_turn_changes_nothing(catalog, project, store):
    old = seen(store)

    def lose_turn(stage, done, total):
        if done:
            statement = "MATCH (r:SleuthRepository {uid: $uid}) SET r.writer = 'x', r.expires = 0"
            catalog.connection.run(statement, uid=catalog.find("shop").uid)

    with pytest.raises(SleuthError, match="another took its turn"):
        publish(project.write(EDIT), store, lose_turn)
    assert seen(store) == old


def test_publishers_take_turns_and_each_reads_its_own_files(catalog, tmp_path):
    def mirror(number):
        project = Project(tmp_path / str(number), FILES | {"tax.py": f"def rate{number}(): pass\n"})
        with project.snapshot() as local, Neo4jStore(catalog, "shop").mirror(local) as (shared, _):
            return everything(shared) == everything(local)

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(mirror, range(3))) == [True] * 3


def test_an_old_generation_is_cleared_when_its_last_reader_leaves(catalog, project, store):
    publish(project.write(EDIT), Neo4jStore(catalog, "fresh"))
    with store.snapshot():
        publish(project, store)
        assert size(catalog, "shop") > size(catalog, "fresh")
    assert size(catalog, "shop") == size(catalog, "fresh")


def test_a_reader_whose_pin_lapsed_fails_loudly(catalog, project, store):
    with store.snapshot() as snapshot:
        lapse = "MATCH (p:SleuthPin {uid: $uid}) SET p.expires = 0"
        catalog.connection.run(lapse, uid=catalog.find("shop").uid)
        publish(project.write(EDIT), store)
        with pytest.raises(SleuthError, match="has been cleared"):
            snapshot.find(EVERYTHING)


def test_removal_leaves_nothing_and_spares_namesakes_of_other_tenants(catalog, project, store):
    uid = catalog.find("shop").uid
    other = new_tenant()
    assert other.entries() == []
    namesake = Neo4jStore(other, "shop")
    publish(project.write(EDIT), namesake)
    assert seen(store) != seen(project)
    store.remove()
    assert seen(namesake) == seen(project)
    assert (catalog.find("shop"), elements(catalog, uid)) == (None, {})
    assert not catalog.connection.run("SHOW INDEXES WHERE name CONTAINS $uid", uid=uid)


def test_nodes_and_relationships_of_others_are_never_changed(catalog, project, store):
    run, uid = catalog.connection.run, catalog.find("shop").uid
    run(
        """CREATE (note:Note:Scope {key: $uid + 'x', uid: $uid, since: 0, until: 1}) WITH note
        MATCH (s:SleuthScope {id: 'old.py::pay'})-[:DEFINED_AS]->(d) WHERE s.key STARTS WITH $uid
        MATCH (r:SleuthRepository {uid: $uid}), (p:SleuthPart {path: 'old.py', kind: 'file'})
        WHERE p.key STARTS WITH $uid
        CREATE (s)-[:CALLS {by: 'me'}]->(note), (note)-[:ABOUT]->(d), (note)-[:ABOUT]->(r),
            (note)-[:ABOUT]->(p)""",
        uid=uid,
    )
    theirs = """MATCH (n:Note {uid: $uid})-[e]-()
        RETURN labels(n), properties(n), elementId(e), properties(e) ORDER BY elementId(e)"""
    before = run(theirs, uid=uid)
    assert len(before) == 4
    assert seen(store) == seen(project)
    publish(project.write(EDIT), store)
    assert seen(store) == seen(project)
    store.remove()
    assert run(theirs, uid=uid) == before
    run("MATCH (n:Note {uid: $uid})--(m) DETACH DELETE n, m", uid=uid)


def test_an_older_format_is_replaced_and_a_newer_one_refused(catalog, project, store):
    def set_format(value):
        statement = "MATCH (r:SleuthRepository {uid: $uid}) SET r.format = $value"
        catalog.connection.run(statement, uid=catalog.find("shop").uid, value=value)

    set_format([schema.FORMAT[0] + 1, 1])
    for action in (lambda: seen(store), lambda: publish(project, store), store.remove):
        with pytest.raises(SleuthError, match="A newer Sleuth"):
            action()
    set_format([0, 1])
    with pytest.raises(SleuthError, match="Run `sleuth index` in a checkout"):
        seen(store)
    publish(project, store)
    assert seen(store) == seen(project)


def test_readers_of_one_generation_share_a_pin_that_lasts_until_the_last_leaves(
    catalog, store, project
):
    def pins():
        query = "MATCH (p:SleuthPin {uid: $uid}) RETURN count(p)"
        return catalog.connection.run(query, uid=catalog.find("shop").uid)[0][0]

    before = seen(store)
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(store.snapshot())
        old = second.enter_context(store.snapshot())
        assert pins() == 1
        first.close()
        publish(project.write(EDIT), store)
        assert seen(store) != before
        assert everything(old) == before
    assert pins() == 0
