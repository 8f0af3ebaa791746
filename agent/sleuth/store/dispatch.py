"""Derives `dispatch` edges when they are asked for, in any store.

N callers of a method with N overrides have N² of them, so a store keeps the two halves: each use
with the classes of its receiver, and a `runs_for` edge from each override to the method.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product

from sleuth.graph import Edge, EdgeKind, Scope
from sleuth.store.protocol import Direction, edge_order

Link = tuple[Edge, Scope]
Ways = Mapping[Direction, Collection[EdgeKind]]
StoredEdges = Callable[[Collection[str], Ways], Mapping[Direction, list[Link]]]
"""One read of a store, in one direction or in both."""

MAX_PAIRS = 20_000
"""Past this many edges through one method and class, a look-up joins only some of the pairs."""
_DISPATCHED: frozenset[EdgeKind] = frozenset({"calls", "references"})


class SampledEdge(Edge, frozen=True, gc=False):
    """A `dispatch` edge through a method that has more pairs than the look-up joined."""


def edges_of(
    stored: StoredEdges, ids: Collection[str], direction: Direction, kinds: Collection[EdgeKind]
) -> list[Link]:
    """`Snapshot.edges`, in at most two reads of what is stored."""
    dispatched = _DISPATCHED.intersection(kinds)
    both: Ways = {"in": kinds, "out": ["runs_for"]}
    near = stored(ids, both if dispatched and direction == "in" else {direction: kinds})
    links = near[direction]
    if dispatched:
        if direction == "out":
            uses = [edge for edge, _ in links if edge.receivers]
            far = stored({use.target for use in uses}, {"in": ["runs_for"]})["in"] if uses else []
            overrides = [edge for edge, _ in far]
        else:
            overrides = [edge for edge, _ in near["out"]]
            methods = {edge.target for edge in overrides}
            far = stored(methods, {"in": dispatched})["in"] if methods else []
            uses = [edge for edge, _ in far]
        scopes = {scope.id: scope for _, scope in far}
        derived = Dispatch(overrides).derive(uses, (edge for edge, _ in links), MAX_PAIRS)
        links += [(e, scopes[e.target if direction == "out" else e.source]) for e in derived]
    return sorted(links, key=lambda link: edge_order(link[0]))


class Dispatch:
    def __init__(self, edges: Iterable[Edge]) -> None:
        """Takes the `runs_for` edges among these."""
        self._overrides: dict[tuple[str, str], set[str]] = defaultdict(set)
        """By method and by the class of the receiver."""
        for edge in edges:
            if edge.kind == "runs_for":
                for receiver in edge.receivers:
                    self._overrides[edge.target, receiver].add(edge.source)

    def expand(self, stored: Sequence[Edge]) -> list[Edge]:
        """All the edges that these stand for, in order."""
        plain = [edge for edge in stored if edge.kind != "runs_for"]
        return sorted([*plain, *self.derive(plain, plain)], key=edge_order)

    def derive(
        self, uses: Iterable[Edge], known: Iterable[Edge], limit: int | None = None
    ) -> list[Edge]:
        """The `dispatch` edges of these uses, but none where a `known` edge says as much."""
        groups: dict[tuple[str, str], list[Edge]] = defaultdict(list)
        for use in uses:
            for receiver in use.receivers:
                if (use.target, receiver) in self._overrides:
                    groups[use.target, receiver].append(use)
        found: set[tuple[EdgeKind, str, str, int]] = set()
        sampled: set[tuple[EdgeKind, str, str, int]] = set()
        for key, group in groups.items():
            targets = self._overrides[key]
            # With one use or one target, a sample would be every pair.
            count = len(group) * len(targets)
            is_whole = limit is None or count <= max(limit, len(group), len(targets))
            pairs = product(group, targets) if is_whole else _sample(group, targets)
            joined = ((use.kind, use.source, target, use.line) for use, target in pairs)
            (found if is_whole else sampled).update(joined)
        found |= sampled
        if found:
            found.difference_update(
                (e.kind, e.source, e.target, e.line)
                for e in known
                if e.fits and not e.rule and not e.passed_by
            )
        return [(SampledEdge if ends in sampled else Edge)(*ends, "dispatch") for ends in found]


def _sample(uses: list[Edge], targets: set[str]) -> Iterator[tuple[Edge, str]]:
    """Every use and every target is in some pair, so a walk reaches the same scopes."""
    uses, ends = sorted(uses, key=edge_order), sorted(targets)
    return ((uses[at % len(uses)], ends[at % len(ends)]) for at in range(max(len(uses), len(ends))))
