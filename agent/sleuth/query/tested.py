"""`tests`: which tests may run some code, nearest first."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sleuth.graph import Certainty, Edge, Scope
from sleuth.query.bounds import Deadline
from sleuth.query.rows import Found, Notes, Via, local_name
from sleuth.query.steps import EVERY_TEST, FURTHER, MAX_DEPTH, Node, Step, Steps, is_test_case
from sleuth.store.protocol import Snapshot
from sleuth.words import words


def tests_reaching(
    snapshot: Snapshot, start: Sequence[Scope], clock: Deadline, notes: Notes
) -> list[Found]:
    """Nearest first."""
    graph = Steps(snapshot, clock)
    graph.explore(start, until_tests=True)
    graph.walk.report(notes)
    tests = [scope for scope in graph.scopes.values() if is_test_case(scope)]
    is_cut = graph.is_cut
    if tests and not is_cut:
        graph.explore_conditions()
    notes.append(
        "Nearest first, by the graph and not by running them: a test here may never run it, "
        "and one that reaches it with no edge is missing."
    )
    if is_cut:
        notes.cut("The walk was cut at the host's limit, so there are more.")
    if graph.is_cut:
        notes.append("It was not checked whether a test uses the class of an override on its way.")
    bits: dict[Node, int] = {("runs", test.id): 1 << n for n, test in enumerate(tests)}
    meeting = graph.reached_by(bits) if tests and not graph.is_cut else None
    found, beyond = _nearest(graph, start, bits, meeting, clock)
    if not found and meeting and (unmet := _nearest(graph, start, bits, None, clock)[0]):
        notes.append(
            f"Tests such as {local_name(unmet[0].scope)} would reach it through an override or a "
            "callback, but are not seen to use its class or to pass it."
        )
    if beyond or graph.has_more:
        notes.append(f"Tests over {FURTHER} hops further than the nearest are left out.")
    subjects = {word for scope in start for word in _subject(scope)}
    return sorted(found, key=lambda test: _distance(test, subjects))


class _Way(NamedTuple):
    """The tests that would get from a node to a start, and the first edge that they would take."""

    tests: int
    edge: Edge | None
    certainty: Certainty


def _nearest(
    graph: Steps,
    start: Sequence[Scope],
    bits: dict[Node, int],
    meeting: dict[Node, int] | None,
    clock: Deadline,
) -> tuple[list[Found], bool]:
    """Each test with its first hop, and whether there is a way up beyond them.

    `meeting` has the tests that get to each node. Without it, no condition is checked.
    """
    seen: dict[Node, int] = defaultdict(int)
    found: dict[str, Found] = {}
    level: list[tuple[Node, _Way]] = [
        (("runs", scope.id), _Way(EVERY_TEST, None, "resolved")) for scope in start
    ]
    depth, last = 0, MAX_DEPTH
    while level and depth <= last:
        following: dict[tuple[Node, Certainty], _Way] = {}
        for node, way in clock.each(level):  # it grows by the steps that are no hops
            if not (fresh := way.tests & ~seen[node]):
                continue
            seen[node] |= fresh
            if way.edge and fresh & bits.get(node, 0):
                found[node[1]] = _found(
                    graph, graph.scopes[node[1]], way.edge, way.certainty, depth
                )
                last = min(last, depth + FURTHER)
            for step in graph.usable(node):
                if not (able := _able(fresh, step, meeting)):
                    continue
                if not step.edge:
                    certainty = "dispatch" if step.source[0] == "builds" else way.certainty
                    level.append((step.source, _Way(able, way.edge, certainty)))
                    continue
                certainty = step.edge.certainty if way.certainty == "resolved" else way.certainty
                known = following.get((step.source, certainty))
                following[step.source, certainty] = _merged(known, able, step.edge, certainty)
        ordered = sorted(following.items(), key=lambda item: item[0][1] != "resolved")
        level = [(node, way) for (node, _), way in ordered]
        depth += 1
    return list(found.values()), any(way.tests & ~seen[node] for node, way in level)


def _able(tests: int, step: Step, meeting: dict[Node, int] | None) -> int:
    if meeting is None:
        return tests
    return tests & meeting[step.source] & (meeting[step.condition] if step.condition else -1)


def _merged(known: _Way | None, tests: int, edge: Edge, certainty: Certainty) -> _Way:
    """Of two edges from one scope, a call says more than a mere use."""
    if known is None or known.edge is None:
        return _Way(tests, edge, certainty)
    is_better = edge.kind == "calls" and known.edge.kind != "calls"
    return _Way(known.tests | tests, edge if is_better else known.edge, certainty)


def _found(graph: Steps, test: Scope, edge: Edge, certainty: Certainty, depth: int) -> Found:
    place = graph.scopes[edge.source].file if edge.source in graph.scopes else test.file
    target = graph.scopes[edge.target]
    via = Via(target, edge.kind, True, place, (edge.line,), certainty, depth, edge.rule)
    return Found(test, 0.6 / depth, (via,))


def _distance(test: Found, subjects: set[str]) -> tuple[int, bool, bool, int, str, int]:
    """Fewer hops; then a sure way; then a call before a mere use; then a name like the code's."""
    via, scope = test.vias[0], test.scope
    shared = len(subjects & _subject(scope))
    is_unsure, is_mere_use = via.certainty != "resolved", via.kind != "calls"
    return via.depth, is_unsure, is_mere_use, -shared, scope.file, scope.start_line


def _subject(scope: Scope) -> set[str]:
    stem = scope.file.rpartition("/")[2].partition(".")[0]
    return set(words(f"{stem} {local_name(scope)}".replace("_", " ")))
