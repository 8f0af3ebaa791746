"""`path` and `tests`: questions about what reaches what."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sleuth.graph import Scope
from sleuth.query.bounds import Deadline
from sleuth.query.external import is_external
from sleuth.query.rows import Found, Notes, local_name
from sleuth.query.traversal import RELATIONS, Relation, Walk
from sleuth.store.protocol import Selection, Snapshot
from sleuth.words import words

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
    wanted = {scope.id for scope in ends}
    if both := [scope for scope in start if scope.id in wanted]:
        return [Found(both[0], 1.0, is_hop=True)]
    leaves = any(map(is_external, ends))
    walk = Walk(snapshot, replace(RELATIONS["callees"], leaves=leaves), clock)
    reached: dict[str, Found] = {}
    for level in walk.levels(start, PATH_DEPTH):
        reached.update({found.scope.id: found for found in level})
        if last := next((found for found in level if found.scope.id in wanted), None):
            return _numbered(_back_from(last, reached, snapshot, clock))
    notes.append(f"No chain of up to {PATH_DEPTH} known calls was found.")
    walk.report(notes)
    return []


def _back_from(
    last: Found, reached: dict[str, Found], snapshot: Snapshot, clock: Deadline
) -> list[Found]:
    """The calls that lead to `last`. The way to a callback goes through whoever passed it."""
    via = last.vias[0]
    if via.depth == 1:
        return [last]
    if via.passed_by and via.passed_by != via.scope.id:
        passer = snapshot.find(Selection(ids=[via.passed_by]))
        if to_helper := shortest_chain(snapshot, passer, [via.scope], clock, Notes())[1:]:
            earlier = reached.get(via.passed_by)
            is_before = earlier and earlier.vias[0].depth < via.depth
            to_passer = (
                _back_from(earlier, reached, snapshot, clock) if earlier and is_before else []
            )
            return [*to_passer, *to_helper, last]
    before = reached.get(via.scope.id)
    if before is None or before.vias[0].depth >= via.depth:  # it is one of the starts
        return [last]
    return [*_back_from(before, reached, snapshot, clock), last]


def _numbered(calls: list[Found]) -> list[Found]:
    hops = [Found(calls[0].vias[0].scope, 0.8, is_hop=True)]
    for depth, found in enumerate(calls, 1):
        hops.append(Found(found.scope, 0.8, (replace(found.vias[0], depth=depth),), is_hop=True))
    return hops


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
    notes.append(
        "Nearest first, by the graph and not by running them: a test here may never run it, "
        "and one that reaches it with no edge is missing."
    )
    walk.report(notes)
    subjects = {word for scope in start for word in _subject(scope)}
    return sorted(tests.values(), key=lambda found: _distance(found, subjects))


def _distance(test: Found, subjects: set[str]) -> tuple[int, bool, bool, int]:
    """Fewer hops; then a sure way; then a call before a mere use; then a name like the code's."""
    via = test.vias[0]
    shared = subjects & _subject(test.scope)
    return via.depth, via.certainty != "resolved", via.kind != "calls", -len(shared)


def _subject(scope: Scope) -> set[str]:
    stem = scope.file.rpartition("/")[2].partition(".")[0]
    return set(words(f"{stem} {local_name(scope)}".replace("_", " ")))


def _is_test_case(scope: Scope) -> bool:
    marks = [decorator.partition("(")[0].rpartition(".")[2] for decorator in scope.decorators]
    return scope.kind in ("function", "method") and bool(
        _TEST_NAME.match(scope.name)
        or _TEST_CALL.match(scope.signature)
        or any(map(_TEST_MARK.search, marks))
    )
