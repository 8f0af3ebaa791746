"""`path` and `tests`: questions about what reaches what."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sleuth.graph import Scope
from sleuth.query.bounds import Deadline
from sleuth.query.rows import Found, Notes
from sleuth.query.traversal import RELATIONS, Relation, Walk
from sleuth.store.protocol import Selection, Snapshot

PATH_DEPTH = 20
TEST_DEPTH = 6

_TEST_NAME = re.compile(r"test|benchmark|fuzz|example", re.IGNORECASE)
_TEST_MARK = re.compile(r"test|\bfact\b|\btheory\b", re.IGNORECASE)
_TEST_CALL = re.compile(r"\s*(it|test|specify|scenario|TEST(_[A-Z]+)?)\b")


def shortest_chain(
    snapshot: Snapshot, start: list[Scope], ends: list[Scope], clock: Deadline, notes: Notes
) -> list[Found]:
    if not start or not ends:
        notes.append("An end of the path matched no scope, so this proves nothing.")
        return []
    wanted, starts = {scope.id for scope in ends}, {scope.id for scope in start}
    if both := [scope for scope in start if scope.id in wanted]:
        return [Found(both[0], 1.0)]
    walk = Walk(snapshot, RELATIONS["callees"], clock)
    reached: dict[str, Found] = {}
    for level in walk.levels(start, PATH_DEPTH):
        reached.update({found.scope.id: found for found in level if found.scope.id not in starts})
        if last := next((found for found in level if found.scope.id in wanted), None):
            chain = [last]
            while chain[0].vias[0].depth > 1:
                chain.insert(0, reached[chain[0].vias[0].scope.id])
            links = [Found(found.scope, 0.8, found.vias[:1]) for found in chain]
            return [Found(chain[0].vias[0].scope, 0.8), *links]
    notes.append(f"No chain of up to {PATH_DEPTH} known calls was found.")
    walk.report(notes)
    return []


def tests_reaching(
    snapshot: Snapshot, start: Sequence[Scope], clock: Deadline, notes: Notes
) -> list[Found]:
    """Nearest first. A function nested in a test counts as that test."""
    walk = Walk(snapshot, Relation(("calls", "references"), inbound=True), clock)
    pending = [found for found in walk.reach(start, TEST_DEPTH) if found.scope.is_test]
    tests: dict[str, Found] = {}
    while pending:
        for found in pending:
            if _is_test_case(found.scope):
                tests.setdefault(found.scope.id, found)
        inner = [found for found in pending if found.scope.id not in tests]
        ids = {found.scope.parent_id for found in inner if found.scope.parent_id}
        parents = {scope.id: scope for scope in snapshot.find(Selection(ids=ids))}
        pending = [replace(f, scope=parents[id]) for f in inner if (id := f.scope.parent_id)]
    notes.append("This is a lower bound: a test may reach it in ways that leave no edge.")
    walk.report(notes)
    return sorted(tests.values(), key=lambda found: found.vias[0].depth)


def _is_test_case(scope: Scope) -> bool:
    marks = [decorator.partition("(")[0].rpartition(".")[2] for decorator in scope.decorators]
    return scope.kind in ("function", "method") and bool(
        _TEST_NAME.match(scope.name)
        or _TEST_CALL.match(scope.signature)
        or any(map(_TEST_MARK.search, marks))
    )
