"""`path`: a shortest chain of calls."""

from dataclasses import replace

from sleuth.graph import Scope
from sleuth.query.bounds import Deadline
from sleuth.query.external import is_external
from sleuth.query.rows import Found, Notes
from sleuth.query.traversal import RELATIONS, Walk
from sleuth.store.protocol import Selection, Snapshot

PATH_DEPTH = 20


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
