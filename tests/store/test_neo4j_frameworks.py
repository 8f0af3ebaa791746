"""Both stores give the same framework edges, entries and tests."""

from textwrap import dedent

from sleuth.query.bounds import Deadline
from sleuth.query.rows import Notes
from sleuth.query.tested import tests_reaching as reaching
from sleuth.store.neo4j.store import Neo4jStore
from sleuth.store.protocol import Selection
from tests.index.linking.test_declared_routes import AXUM, LARAVEL, RAILS
from tests.index.project import Project
from tests.query.test_tested import CODE, TESTS
from tests.store.servers import new_tenant
from tests.store.test_conformance import everything


def answers(snapshot):
    starts = snapshot.find(Selection(names=["area", "audit", "deep"]))
    return (
        everything(snapshot),
        snapshot.entries(),
        reaching(snapshot, starts, Deadline(60), Notes()),
    )


def test_the_stores_agree(tmp_path):
    files = RAILS | LARAVEL | AXUM | {"a.py": CODE, "tests/test_a.py": TESTS}
    project = Project(tmp_path, {path: dedent(text).lstrip() for path, text in files.items()})
    store = Neo4jStore(new_tenant(), "shop")
    with project.snapshot() as local:
        store.publish(local, None)
        expected = answers(local)
        rules = {edge.rule for edge in local.all_edges()}
    assert rules >= {"rails.request", "laravel.route", "python.decorator"}
    assert len(expected[2]) == 5
    with store.snapshot() as shared:
        assert answers(shared) == expected
