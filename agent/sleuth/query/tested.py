"""`tests`: which tests may run some code, nearest first."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import NamedTuple, get_args

from sleuth.graph import Certainty, Edge, Scope
from sleuth.query.bounds import Deadline
from sleuth.query.doubt import LIKELY, MARGIN
from sleuth.query.rows import Found, Notes, Via, local_name
from sleuth.query.steps import EVERY_TEST, Node, Step, Steps, is_test_case
from sleuth.store.protocol import Snapshot
from sleuth.words import words

_SUREST_FIRST = get_args(Certainty)
_Levels = dict[Node, dict[int, int]]
"""For each node, the tests that get to it with each doubt."""


def tests_reaching(
    snapshot: Snapshot,
    start: Sequence[Scope],
    clock: Deadline,
    notes: Notes,
    unlikely: bool = False,
) -> list[Found]:
    """Nearest first."""
    graph = Steps(snapshot, start, clock)
    bits, levels, limits = _explore(graph, start, unlikely)
    by_start = [(levels["runs", id].items(), limit) for id, limit in limits.items()]
    wanted = reaching = 0
    for ways, limit in by_start:
        wanted |= sum(tests for doubt, tests in ways if doubt <= limit)
        reaching |= sum(tests for _, tests in ways)
    meeting = defaultdict(int, {node: sum(tests.values()) for node, tests in levels.items()})
    found = _nearest(graph, start, wanted, bits, meeting, clock)

    notes.append(
        "Nearest first, by the graph and not by running them: a test here may never run it, "
        "and one that reaches it with no edge is missing."
    )
    if graph.is_cut:
        notes.cut("The walk was cut at the host's limit, so there may be more.")
    elif not unlikely and (graph.has_more or reaching != wanted):
        notes.append(
            "Any tests that would need more branches or guesses to get there are left out; "
            "unlikely=True lists them."
        )
    if graph.walk.is_sampled:
        notes.cut("Not every pair of a caller and an override was joined, so there may be more.")
    if not found and bits and (unmet := _nearest(graph, start, EVERY_TEST, bits, None, clock)):
        notes.append(
            f"Tests such as {local_name(unmet[0].scope)} would reach it through an override, a "
            "callback or a name, but are not seen to use its class or to pass it."
        )
    subjects = {word for scope in start for word in _subject(scope)}
    return sorted(found, key=lambda test: _distance(test, subjects))


def _explore(
    graph: Steps, start: Sequence[Scope], unlikely: bool
) -> tuple[dict[Node, int], _Levels, dict[str, float]]:
    """Gives each test's bit, where the tests get to, and how much doubt counts for each start."""
    limit: float = inf if unlikely else LIKELY
    while True:
        graph.explore(limit)
        tests = filter(is_test_case, graph.scopes.values())
        bits: dict[Node, int] = {("runs", test.id): 1 << n for n, test in enumerate(tests)}
        levels = graph.reached_by(bits)
        least = {scope.id: min(levels["runs", scope.id], default=inf) for scope in start}
        limits = {id: inf if unlikely else max(LIKELY, d + MARGIN) for id, d in least.items()}
        needed = max(limits.values(), default=0)
        if needed <= limit or graph.is_cut or not graph.has_more:
            return bits, levels, limits
        limit = min(needed, 2 * limit)


class _Way(NamedTuple):
    """The tests that would get from a node to a start, and the first edge that they would take."""

    tests: int
    edge: Edge | None
    certainty: Certainty


def _nearest(
    graph: Steps,
    start: Sequence[Scope],
    wanted: int,
    bits: dict[Node, int],
    meeting: dict[Node, int] | None,
    clock: Deadline,
) -> list[Found]:
    """Each of the wanted tests with its first hop.

    `meeting` has the tests that get to each node. Without it, no condition is checked.
    """
    seen: dict[Node, int] = defaultdict(int)
    found: dict[str, Found] = {}
    level: list[tuple[Node, _Way]] = [
        (("runs", scope.id), _Way(wanted, None, "resolved")) for scope in start
    ]
    depth = 0
    while level:
        following: dict[tuple[Node, Certainty], _Way] = {}
        for node, way in clock.each(level):  # it grows by the steps that are no hops
            if not (fresh := way.tests & ~seen[node]):
                continue
            seen[node] |= fresh
            if way.edge and fresh & bits.get(node, 0):
                found[node[1]] = _found(
                    graph, graph.scopes[node[1]], way.edge, way.certainty, depth
                )
            for step in graph.usable(node):
                if not (able := _able(fresh, step, meeting)):
                    continue
                if not step.edge:
                    is_hook = step.source[0] == "builds"
                    certainty = _weaker(way.certainty, "dispatch" if is_hook else "resolved")
                    level.append((step.source, _Way(able, way.edge, certainty)))
                    continue
                certainty = _weaker(way.certainty, step.edge.certainty)
                known = following.get((step.source, certainty))
                following[step.source, certainty] = _merged(known, able, step.edge, certainty)
        ordered = sorted(following.items(), key=lambda item: _SUREST_FIRST.index(item[0][1]))
        level = [(node, way) for (node, _), way in ordered]
        depth += 1
    return list(found.values())


def _weaker(one: Certainty, other: Certainty) -> Certainty:
    return max(one, other, key=_SUREST_FIRST.index)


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


def _distance(test: Found, subjects: set[str]) -> tuple[int, int, bool, int, str, int]:
    """Fewer hops; then a sure way; then a call before a mere use; then a name like the code's."""
    via, scope = test.vias[0], test.scope
    shared = len(subjects & _subject(scope))
    weakness, is_mere_use = _SUREST_FIRST.index(via.certainty), via.kind != "calls"
    return via.depth, weakness, is_mere_use, -shared, scope.file, scope.start_line


def _subject(scope: Scope) -> set[str]:
    stem = scope.file.rpartition("/")[2].partition(".")[0]
    return set(words(f"{stem} {local_name(scope)}".replace("_", " ")))
