"""The steps by which a test may get to some code.

Following edges upwards alone finds nearly every test, since an override is reached by whoever
calls its base. So a step can have a condition: a test takes it only if it also uses the override's
class, or reaches whoever passed the callback. A step also has a doubt, and the graph is read only
as far as the doubts allow. Sets of tests are kept as the bits of an integer.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from typing import Literal, NamedTuple

from sleuth.graph import DUCK_RULE, WRAPPER_RULE, Edge, Scope
from sleuth.query.bounds import Deadline
from sleuth.query.callbacks import Link
from sleuth.query.caveats import HARMLESS_BASES, is_called_implicitly
from sleuth.query.doubt import SELDOM, SOMETIMES, UNSEEN, USUALLY, Branches
from sleuth.query.external import is_external
from sleuth.query.traversal import CLASS_KINDS, MAX_REACHED, RELATIONS, Relation, Walk, could_be
from sleuth.store.protocol import Selection, Snapshot

MAX_SITES = 200
"""A name that more unresolved uses bear than this says nothing about one method."""

_TEST_NAME = re.compile(r"test|benchmark|fuzz|example", re.IGNORECASE)
_TEST_MARK = re.compile(r"test|\bfact\b|\btheory\b", re.IGNORECASE)
_TEST_CALL = re.compile(r"\s*(it|test|specify|scenario|TEST(_[A-Z]+)?)\b")
_GROUP_CALL = re.compile(r"\s*(?:\w+\.)?(describe|context|suite|feature)\b")
_SET_UP = re.compile(r"(?:setup|teardown)_(?:module|function)|(?:setUp|tearDown)Module")
_AUTOUSE = re.compile(r"fixture\(.*\bautouse ?= ?True")
_OFTEN_HANDED_ON = {"__call__", "__getattr__"}
"""Their objects go to libraries, so the uses that are seen are seldom all."""
_SELDOM_RUN = {"__repr__", "__eq__", "__hash__", "equals", "hashCode", "toString", "inspect", "fmt"}
_USES = Relation(("calls", "references", "inherits"), inbound=True)
EVERY_TEST = -1

Role = Literal["runs", "uses", "builds"]
Node = tuple[Role, str]
"""Something that a test may do with a scope. Only a class is used or built."""


class Step(NamedTuple):
    """A test that gets to `source`, and to `condition` if there is one, gets further."""

    source: Node
    edge: Edge | None = None
    """None where no code is written for it, as from a test to its own inner function."""
    condition: Node | None = None
    doubt: int = 0


class Steps:
    """The part of the graph that leads to some scopes."""

    def __init__(self, snapshot: Snapshot, start: Sequence[Scope], clock: Deadline) -> None:
        self.walk = Walk(snapshot, _USES, clock)
        self.scopes = {scope.id: scope for scope in start}
        self.into: dict[Node, list[Step]] = defaultdict(list)
        self.always: set[Node] = set()
        """What may happen on import or by a framework's doing, and so in any test."""
        self.is_cut = False
        self._snapshot = snapshot
        self._clock = clock
        self._branches = Branches(snapshot)
        self._explored: set[str] = set()
        self._wrappers: set[str] = set()
        self._variables: dict[str, list[Scope]] = {}
        self._doubts: dict[Node, int] = {("runs", id): 0 for id in self.scopes}
        """The least that is known from each node to a start."""
        self._waiting = set(self._doubts)

    @property
    def has_more(self) -> bool:
        return bool(self._waiting)

    def explore(self, limit: float) -> None:
        """Reads the ways with no more doubt than this. A later call with more goes on from here."""
        while near := {node for node in self._waiting if self._doubts[node] <= limit}:
            self._clock.check()
            if len(self._explored) > MAX_REACHED:
                self.is_cut = True
                return
            self._waiting -= near
            if fresh := self._find({id for _, id in near} - self._explored):
                self._explored.update(scope.id for scope in fresh)
                self._expand({scope.id: scope for scope in fresh})
            for node in near:
                for step in self.into.get(node, ()):
                    doubt = self._doubts[node] + step.doubt
                    for before in filter(None, (step.source, step.condition)):
                        if doubt < self._doubts.get(before, inf):
                            self._doubts[before] = doubt
                            self._waiting.add(before)

    def _find(self, ids: Iterable[str]) -> list[Scope]:
        wanted = set(ids)
        if missing := wanted - self.scopes.keys():
            self.scopes |= {s.id: s for s in self._snapshot.find(Selection(ids=missing))}
        return [self.scopes[id] for id in sorted(wanted) if id in self.scopes]

    def _expand(self, near: dict[str, Scope]) -> None:
        """Adds the steps into these scopes."""
        known = self.walk.known_links(near)
        self._find([e.passed_by for e, _ in known] + [s.parent_id or "" for s in near.values()])
        links = self._from_variables(known + self._by_name(near))
        self.scopes |= {user.id: user for _, user in links}
        self._branches.load(user for _, user in links)
        self._wrappers.update(edge.target for edge, _ in links if edge.rule == WRAPPER_RULE)
        for edge, user in links:
            self._add_edge(edge, user, near[edge.target])
        used = {edge.target for edge, _ in known}
        self._add_unwritten([scope for id, scope in near.items() if id not in used], near)

    def _by_name(self, near: dict[str, Scope]) -> list[Link]:
        """An unresolved `x.close()` may run the `close` of a class that the test uses."""
        methods: dict[str, list[Scope]] = defaultdict(list)
        for scope in near.values():
            owner = self.scopes.get(scope.parent_id or "")
            if scope.kind == "method" and not scope.is_test and owner and owner.kind in CLASS_KINDS:
                methods[scope.name].append(scope)
        sites = self._snapshot.sites_named(methods.keys()) if methods else []
        counts = Counter(site.name for site in sites)
        sites = [s for s in sites if counts[s.name] <= MAX_SITES and s.kind != "inherits"]
        users = {user.id: user for user in self._find(site.source for site in sites)}
        return [
            (Edge(site.kind, site.source, method.id, site.line, "candidate"), users[site.source])
            for site in sites
            for method in methods.get(site.name, ())
            if could_be(site, users[site.source], method)
        ]

    def _from_variables(self, links: list[Link]) -> list[Link]:
        """What a variable's value is made of is used by whoever uses the variable.

        So is what stands in a test's decorators, such as the cases that it is run with.
        """
        holders = {u.id for _, u in links if u.kind in ("module", "class")} - self._variables.keys()
        self._variables |= {id: [] for id in holders}
        if holders:
            inside = self._snapshot.find(Selection(parent_ids=holders, kinds=("variable",)))
            if tests := {
                user.id
                for edge, user in links
                if user.id in holders and user.is_test and edge.kind != "inherits"
            }:
                inside += [
                    s for s in self._snapshot.find(Selection(parent_ids=tests)) if s.decorators
                ]
            for scope in inside:
                self._variables[scope.parent_id or ""].append(scope)

        def user_of(edge: Edge, user: Scope) -> Scope:
            variables = self._variables.get(user.id, ())
            return next((x for x in variables if x.start_line <= edge.line <= x.end_line), user)

        return [(edge, user_of(edge, user)) for edge, user in links]

    def _add_edge(self, edge: Edge, user: Scope, target: Scope) -> None:
        if edge.kind == "inherits":
            self.into["uses", target.id].append(Step(("uses", user.id)))
            self.into["builds", target.id].append(Step(("builds", user.id)))
            if _is_group(target) and _is_group(user):  # its set-up runs for the heir's tests too
                self.into["runs", target.id].append(Step(("runs", user.id)))
            return
        source: Node = "runs", user.id
        of_line, condition = self._branches.doubt(user, edge.line), self._condition(edge, target)
        doubt = of_line + _doubt(edge, user, target, condition)
        self.into["runs", target.id].append(Step(source, edge, condition, doubt))
        if target.kind in CLASS_KINDS:
            step = Step(source, edge, None, of_line)
            is_code = user.kind in ("function", "method")
            if not user.is_test and not is_code:
                self.always.add(("uses", target.id))
            if edge.kind == "calls" or user.is_test:
                self.into["builds", target.id].append(step)
            elif is_code:  # a type, or a test of one
                step = step._replace(doubt=step.doubt + SELDOM)
            self.into["uses", target.id].append(step)

    def _condition(self, edge: Edge, target: Scope) -> Node | None:
        if passer := self.scopes.get(edge.passed_by):
            return ("runs", passer.id) if passer.kind in ("function", "method") else None
        owner = self.scopes.get(target.parent_id or "")
        if not _is_one_of_several(edge) or not owner or owner.kind == "module":
            return None
        return ("uses" if owner.kind in CLASS_KINDS else "runs"), owner.id

    def _add_unwritten(self, unused: list[Scope], near: dict[str, Scope]) -> None:
        """What a test runner, a library or the language itself runs."""
        unused_ids = {scope.id for scope in unused}
        for scope in near.values():
            if scope.kind in CLASS_KINDS and (scope.decorators or scope.id in unused_ids):
                self.always.add(("uses", scope.id))  # a container may build it
            owner = self.scopes.get(scope.parent_id or "")
            if not scope.is_test or not owner or not owner.is_test:
                continue
            if owner.kind == "module":
                if _runs_unasked(scope):
                    self._add_set_up(scope)
                continue
            is_set_up = scope.id in unused_ids and not is_test_case(scope) and not _is_group(scope)
            if is_set_up or not _is_group(owner) or _runs_unasked(scope):
                self.into["runs", scope.id].append(Step(("runs", owner.id)))
            elif "fixture" in _marks(scope):  # another file's fixture or heir may ask for it
                self.into["runs", scope.id].append(Step(("runs", owner.id), doubt=SELDOM))
        if groups := [scope for scope in near.values() if _is_group(scope)]:
            self._add_members(groups)
        methods = [s for s in near.values() if s.kind == "method" and not s.is_test]
        for hook in self._hooks(
            [m for m in methods if m.id in unused_ids or m.name in _OFTEN_HANDED_ON]
        ):
            doubt = SOMETIMES if is_called_implicitly(hook) else SELDOM
            doubt += SOMETIMES * (hook.id not in unused_ids)
            self.into["runs", hook.id].append(Step(("builds", hook.parent_id or ""), doubt=doubt))

    def _add_members(self, groups: list[Scope]) -> None:
        """A group is run for each test that it has, also for one that it inherits."""
        heirs = defaultdict(set, {group.id: {group.id} for group in groups})
        walk = Walk(self._snapshot, RELATIONS["bases"], self._clock)
        near = {group.id: group for group in groups if group.base_names}
        while near:
            links, near = walk.known_links(near), {}
            for edge, base in links:
                if _is_group(base) and not heirs[base.id] >= heirs[edge.source]:
                    heirs[base.id] |= heirs[edge.source]
                    near[base.id] = base
        for child in self._snapshot.find(Selection(parent_ids=heirs.keys())):
            if is_test_case(child) or _is_group(child):
                self.scopes[child.id] = child
                for group in sorted(heirs[child.parent_id or ""]):
                    self.into["runs", group].append(Step(("runs", child.id)))
                    self.into["uses", group].append(Step(("runs", child.id)))

    def _add_set_up(self, fixture: Scope) -> None:
        """It runs for each test of its file, or of the folder that it configures."""
        folder, _, name = fixture.file.rpartition("/")
        files = [fixture.file]
        if name == "conftest.py":
            start = f"{folder}/".lstrip("/")
            files = [
                f.path for f in self._snapshot.files() if f.is_test and f.path.startswith(start)
            ]
        for scope in self._snapshot.find(Selection(files=files, kinds=("function", "method"))):
            if is_test_case(scope):
                self.scopes[scope.id] = scope
                self.into["runs", fixture.id].append(Step(("runs", scope.id)))

    def _hooks(self, methods: list[Scope]) -> list[Scope]:
        """Those that a base from outside or the language may call."""
        owners = {m.id: self.scopes[m.parent_id] for m in methods if m.parent_id in self.scopes}
        classes = {owner for owner in owners.values() if owner.kind in CLASS_KINDS}
        extending = self._extending_outside(classes)
        return [
            method
            for method in methods
            if owners.get(method.id) in classes and method.name not in _SELDOM_RUN
            if method.parent_id in extending or is_called_implicitly(method)
        ]

    def _extending_outside(self, classes: set[Scope]) -> set[str]:
        """The ids of those of the classes, and of their ancestors, that have a library's base."""
        walk = Walk(self._snapshot, RELATIONS["bases"], self._clock)
        near = {cls.id: cls for cls in classes if cls.base_names}
        derived: dict[str, list[str]] = defaultdict(list)
        found = []
        while near:
            links = walk.known_links(near)
            near = {b.id: b for _, b in links if b.id not in derived and not is_external(b)}
            for edge, base in links:
                derived[base.id].append(edge.source)
                if is_external(base) and base.name not in HARMLESS_BASES:
                    found.append(edge.source)
        for id in found:  # it grows
            found += derived.pop(id, ())
        return set(found)

    def usable(self, node: Node) -> list[Step]:
        """A wrapper calls all that it wraps, but a call of one of them reaches only that one."""
        return [
            step
            for step in self.into.get(node, ())
            if not (step.edge and step.edge.passed_by and step.source[1] in self._wrappers)
        ]

    def reached_by(self, bits: dict[Node, int]) -> dict[Node, dict[int, int]]:
        """For each node, the tests that get to it, by their least doubt and in that order.

        A step with a condition is as doubtful as the worse of the two ways that it needs.
        """
        onward: dict[Node, set[tuple[Node, Node | None, int]]] = defaultdict(set)
        for node in self.into:
            for source, _, condition, doubt in self.usable(node):
                onward[source].add((node, condition, doubt))
                if condition:
                    onward[condition].add((node, source, doubt))
        arriving: dict[int, dict[Node, int]] = defaultdict(lambda: defaultdict(int))
        arriving[0].update(bits)
        arriving[UNSEEN].update(dict.fromkeys(self.always, (1 << len(bits)) - 1))
        reached: dict[Node, int] = defaultdict(int)
        levels: dict[Node, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        while arriving:
            so_far = min(arriving)
            for node, tests in self._clock.each(arriving.pop(so_far).items()):
                before = reached[node]
                if fresh := (tests | before) ^ before:  # as `& ~before`, which is slow when long
                    reached[node] |= fresh
                    levels[node][so_far] |= fresh
                    for following, other, doubt in onward.get(node, ()):
                        if able := fresh & reached[other] if other else fresh:
                            arriving[so_far + doubt][following] |= able
        return levels


def _is_one_of_several(edge: Edge) -> bool:
    """A framework's rule, or a decorator's, says what does run."""
    return edge.certainty != "resolved" and edge.rule in ("", DUCK_RULE)


def _doubt(edge: Edge, user: Scope, target: Scope, condition: Node | None) -> int:
    """That the target runs once the line does."""
    if edge.certainty == "candidate":
        return USUALLY if user.is_test else SOMETIMES
    if _is_one_of_several(edge):
        return USUALLY if condition else SOMETIMES
    is_handed_on = edge.kind == "references" and not edge.rule and not user.is_test
    if is_handed_on and {user.kind, target.kind} <= {"function", "method"}:
        is_getter = target.signature.startswith("get ") or "property" in str(target.decorators)
        return 0 if is_getter else SOMETIMES
    return 0


def _runs_unasked(scope: Scope) -> bool:
    return bool(_SET_UP.fullmatch(scope.name)) or any(map(_AUTOUSE.search, scope.decorators))


def _marks(scope: Scope) -> list[str]:
    return [decorator.partition("(")[0].rpartition(".")[2] for decorator in scope.decorators]


def _is_group(scope: Scope) -> bool:
    return scope.is_test and (scope.kind == "class" or bool(_GROUP_CALL.match(scope.signature)))


def is_test_case(scope: Scope) -> bool:
    if not scope.is_test or scope.kind not in ("function", "method") or _is_group(scope):
        return False
    marks = _marks(scope)
    return "fixture" not in marks and bool(
        _TEST_NAME.match(scope.name)
        or _TEST_CALL.match(scope.signature)
        or any(map(_TEST_MARK.search, marks))
    )
