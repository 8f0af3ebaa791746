"""Following edges. Each hop is a fixed number of store calls, however many scopes it starts at."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sleuth.graph import Certainty, Edge, EdgeKind, Scope, Site
from sleuth.index.languages import family_of
from sleuth.query.bounds import Deadline
from sleuth.query.callbacks import Callbacks, Downwards, Link, Upwards
from sleuth.query.external import external_scope, is_external
from sleuth.query.rows import Found, Notes, Via
from sleuth.store.dispatch import MAX_PAIRS, SampledEdge
from sleuth.store.protocol import Selection, Snapshot

MAX_REACHED = 20_000
MAX_CANDIDATE_EDGES = 200_000
CLASS_KINDS = ("class", "interface", "enum")
CALLS: tuple[EdgeKind, ...] = ("calls",)
USES: tuple[EdgeKind, ...] = ("calls", "references", "imports", "inherits")

_STRENGTH: dict[Certainty, int] = {"resolved": 2, "dispatch": 1, "candidate": 0}


@dataclass(frozen=True, slots=True)
class Relation:
    kinds: tuple[EdgeKind, ...]
    inbound: bool
    leaves: bool = False
    """Whether it also leads to names that are defined outside the repository."""


RELATIONS = {
    "callers": Relation(CALLS, inbound=True),
    "callees": Relation(CALLS, inbound=False),
    "consumers": Relation(USES, inbound=True),
    "dependencies": Relation(USES, inbound=False),
    "subclasses": Relation(("inherits",), inbound=True),
    "bases": Relation(("inherits",), inbound=False, leaves=True),
    "overridden_by": Relation(("overrides",), inbound=True),
    "overrides": Relation(("overrides",), inbound=False),
    "parent": Relation(("contains",), inbound=True),
    "children": Relation(("contains",), inbound=False),
}


def could_be(site: Site, user: Scope, target: Scope) -> bool:
    """Whether an unresolved use in `user` might mean `target`."""
    same_family = is_external(target) or family_of(user.language) == family_of(target.language)
    is_component = target.kind == "module" and target.language in ("vue", "svelte", "astro")
    is_nameable = is_component or target.kind not in ("module", "section")
    return same_family and site.name == target.name and is_nameable


class Walk:
    """A breadth-first walk along one relation."""

    def __init__(
        self, snapshot: Snapshot, relation: Relation, clock: Deadline, *, candidates: bool = False
    ) -> None:
        self._snapshot = snapshot
        self._relation = relation
        self._clock = clock
        self._candidates = candidates
        self._unresolved: set[Site] = set()
        self._cut = False
        self.is_sampled = False
        """Whether some pairs of a caller and an override were not joined."""

    def reach(self, start: Sequence[Scope], depth: int) -> list[Found]:
        return [found for level in self.levels(start, depth) for found in level]

    def levels(self, start: Sequence[Scope], depth: int) -> Iterator[list[Found]]:
        """The scopes first reached at each depth. A start is among them only if it is reached."""
        frontier = self._with_members(start)
        certainty: dict[str, Certainty] = {scope.id: "resolved" for scope in frontier}
        reached: set[str] = set()
        callbacks: Callbacks = (Upwards if self._relation.inbound else Downwards)(certainty)
        for level in range(1, depth + 1):
            self._clock.check()
            near = {scope.id: scope for scope in frontier}
            admitted = callbacks.admitted(self.links(near), near)
            links = [link for link in admitted if link[1].id not in reached]
            found = self._group(links, near, certainty, level)
            if len(reached) + len(found) > MAX_REACHED:
                found, self._cut = found[: MAX_REACHED - len(reached)], True
            yield found
            reached.update(item.scope.id for item in found)
            fresh = [item for item in found if item.scope.id not in certainty]
            certainty.update({item.scope.id: item.vias[0].certainty for item in fresh})
            frontier = [item.scope for item in fresh] + callbacks.reopened(admitted)
            if self._cut or not frontier:
                return

    def report(self, notes: Notes) -> None:
        if self._cut:
            notes.cut("The walk was cut at the host's limit, so there are more.")
        if self.is_sampled:
            notes.append(
                f"A method on the way has over {MAX_PAIRS:,} pairs of a caller and an override. "
                "Each is reached, but is shown joined to only some of the others; start from "
                "fewer scopes to see the rest."
            )
        count, kinds = len(self._unresolved), self._relation.kinds
        sites = f"{count} unresolved site{'' if count == 1 else 's'}"
        if self._candidates:
            notes.append(f"Candidates rest on a name alone ({sites}).")
        elif "calls" in kinds and self._relation.inbound:
            more = "; candidates=True lists them" if count else ""
            notes.append(f"{sites} with the same name{more}.")
        elif count:
            notes.append(f"{sites} could not be followed.")

    def _with_members(self, start: Sequence[Scope]) -> list[Scope]:
        """What a class uses is what its members use."""
        classes = {scope.id: scope for scope in start if scope.kind in (*CLASS_KINDS, "type")}
        if self._relation.inbound or "calls" not in self._relation.kinds or not classes:
            return list(start)
        return [*start, *(member for _, member in self._children(classes))]

    def links(self, near: dict[str, Scope]) -> list[Link]:
        """One hop from these scopes."""
        kinds, inbound = self._relation.kinds, self._relation.inbound
        links = self.known_links(near)
        if near and kinds not in (("contains",), ("overrides",)):
            links += self._bounded(self._guess_in(near) if inbound else self._guess_out(near))
        return links

    def known_links(self, near: dict[str, Scope]) -> list[Link]:
        """The same, without a look at what is unresolved."""
        kinds, inbound = self._relation.kinds, self._relation.inbound
        if not near:
            return []
        if kinds == ("contains",):
            return self._parents(near) if inbound else self._children(near)
        links = self._snapshot.edges(near.keys(), "in" if inbound else "out", kinds)
        self.is_sampled = self.is_sampled or any(type(e) is SampledEdge for e, _ in links)
        if inbound:
            links += self._users_of_external(near)
        elif self._relation.leaves:
            links += self._external_names(near)
        return [link for link in links if self._candidates or link[0].certainty != "candidate"]

    def _users_of_external(self, near: dict[str, Scope]) -> list[Link]:
        ids = {scope.qualified_name: id for id, scope in near.items() if is_external(scope)}
        uses = self._snapshot.external_uses(ids.keys()) if ids else []
        uses = [use for use in uses if use.kind in self._relation.kinds]
        users = self._by_id(use.source for use in uses)
        return [(Edge(u.kind, u.source, ids[u.name], u.line), users[u.source]) for u in uses]

    def _external_names(self, near: dict[str, Scope]) -> list[Link]:
        uses = self._snapshot.external_uses_in(near.keys())
        ends = ((u, external_scope(u.name)) for u in uses if u.kind in self._relation.kinds)
        return [(Edge(use.kind, use.source, end.id, use.line), end) for use, end in ends]

    def _bounded(self, guesses: Iterable[Link]) -> list[Link]:
        kept: list[Link] = []
        for guess in self._clock.each(guesses):
            if len(kept) == MAX_CANDIDATE_EDGES:
                self._cut = True
                break
            kept.append(guess)
        return kept

    def _children(self, near: dict[str, Scope]) -> list[Link]:
        children = self._snapshot.find(Selection(parent_ids=near.keys()))
        pairs = [(child.parent_id or "", child) for child in children]
        apart = self._snapshot.edges(near.keys(), "in", ["member_of"])
        pairs += [(edge.target, member) for edge, member in apart]
        return [(Edge("contains", id, child.id, child.start_line), child) for id, child in pairs]

    def _parents(self, near: dict[str, Scope]) -> list[Link]:
        parents = self._by_id(scope.parent_id for scope in near.values() if scope.parent_id)
        owners = {s.id: parents[s.parent_id] for s in near.values() if s.parent_id in parents}
        apart = self._snapshot.edges(near.keys(), "out", ["member_of"])
        owners |= {edge.source: owner for edge, owner in apart}
        return [
            (Edge("contains", owner.id, id, near[id].start_line), owner)
            for id, owner in owners.items()
        ]

    def _guess_in(self, near: dict[str, Scope]) -> Iterator[Link]:
        named = _by_name(near.values())
        sites = self._wanted(self._snapshot.sites_named(named.keys()))
        users = self._by_id(site.source for site in sites)
        for site in sites:
            user = users[site.source]
            for target in (t for t in named[site.name] if could_be(site, user, t)):
                self._unresolved.add(site)
                if not self._candidates:
                    break
                yield Edge(site.kind, user.id, target.id, site.line, "candidate"), user

    def _guess_out(self, near: dict[str, Scope]) -> Iterator[Link]:
        sites = self._wanted(self._snapshot.sites_in(near.keys()))
        self._unresolved.update(sites)
        if not self._candidates:
            return
        named = _by_name(self._snapshot.find(Selection(names={site.name for site in sites})))
        for site in sites:
            for target in named[site.name]:
                if could_be(site, near[site.source], target):
                    yield Edge(site.kind, site.source, target.id, site.line, "candidate"), target

    def _wanted(self, sites: list[Site]) -> list[Site]:
        return [site for site in sites if site.kind in self._relation.kinds]

    def _by_id(self, ids: Iterable[str]) -> dict[str, Scope]:
        wanted = set(ids)
        return {s.id: s for s in self._snapshot.find(Selection(ids=wanted))} if wanted else {}

    def _group(
        self, links: list[Link], near: dict[str, Scope], so_far: dict[str, Certainty], depth: int
    ) -> list[Found]:
        """One result a far scope: the most certain first, and code before tests."""
        inbound = self._relation.inbound
        lines: dict[tuple[str, str, EdgeKind, Certainty, str, str], set[int]] = defaultdict(set)
        for edge, far in links:
            other = edge.target if inbound else edge.source
            certainty = min(edge.certainty, so_far[other], key=_STRENGTH.__getitem__)
            lines[far.id, other, edge.kind, certainty, edge.rule, edge.passed_by].add(edge.line)
        scopes = {far.id: far for _, far in links}
        vias: dict[str, list[Via]] = defaultdict(list)
        for (far_id, other, kind, certainty, rule, passed_by), at in sorted(lines.items()):
            file = (scopes[far_id] if inbound else near[other]).file
            place = file, tuple(sorted(at))
            vias[far_id].append(
                Via(near[other], kind, inbound, *place, certainty, depth, rule, passed_by)
            )
        found = [_found(scopes[far_id], ways) for far_id, ways in vias.items()]
        return sorted(found, key=_reading_order)


def _found(scope: Scope, vias: list[Via]) -> Found:
    vias.sort(key=lambda via: (-_STRENGTH[via.certainty], via.lines))
    weight = 0.3 if vias[0].certainty == "candidate" else 0.6
    return Found(scope, weight / vias[0].depth, tuple(vias))


def _reading_order(found: Found) -> tuple[int, bool, str, int]:
    via = found.vias[0]
    return -_STRENGTH[via.certainty], found.scope.is_test, via.file, via.lines[0]


def _by_name(scopes: Iterable[Scope]) -> dict[str, list[Scope]]:
    named = defaultdict(list)
    for scope in scopes:
        named[scope.name].append(scope)
    return named
