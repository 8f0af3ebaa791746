"""The steps by which a test may get to some code.

Following edges upwards alone finds nearly every test, since an override is reached by whoever
calls its base. So a step can have a condition: a test takes it only if it also uses the override's
class, or reaches whoever passed the callback. Sets of tests are kept as the bits of an integer.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from sleuth.graph import WRAPPER_RULE, Edge, Scope
from sleuth.query.bounds import Deadline
from sleuth.query.callbacks import Link
from sleuth.query.caveats import HARMLESS_BASES, is_called_implicitly
from sleuth.query.external import is_external
from sleuth.query.traversal import CLASS_KINDS, MAX_REACHED, RELATIONS, Relation, Walk
from sleuth.store.protocol import Selection, Snapshot

MAX_DEPTH = 20
FURTHER = 5
"""How many more hops than the nearest test another may need."""

_TEST_NAME = re.compile(r"test|benchmark|fuzz|example", re.IGNORECASE)
_TEST_MARK = re.compile(r"test|\bfact\b|\btheory\b", re.IGNORECASE)
_TEST_CALL = re.compile(r"\s*(it|test|specify|scenario|TEST(_[A-Z]+)?)\b")
_GROUP_CALL = re.compile(r"\s*(?:\w+\.)?(describe|context|suite|feature)\b")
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


class Steps:
    """The part of the graph that leads to some scopes."""

    def __init__(self, snapshot: Snapshot, clock: Deadline) -> None:
        self.walk = Walk(snapshot, _USES, clock)
        self.scopes: dict[str, Scope] = {}
        self.into: dict[Node, list[Step]] = defaultdict(list)
        self.always: set[Node] = set()
        """What happens on import or by a framework's doing, and so in every test."""
        self.is_cut = False
        self.has_more = False
        self._snapshot = snapshot
        self._clock = clock
        self._explored: set[str] = set()
        self._wrappers: set[str] = set()
        self._variables: dict[str, list[Scope]] = {}

    def explore(self, start: Iterable[Scope], until_tests: bool = False) -> None:
        near = {scope.id: scope for scope in start if scope.id not in self._explored}
        levels = MAX_DEPTH
        while near and levels:
            self._clock.check()
            if len(self._explored) > MAX_REACHED:
                self.is_cut = True
                return
            self.scopes |= near
            self._explored |= near.keys()
            sources = self._expand(near)
            near = {id: self.scopes[id] for id in sources if id not in self._explored}
            levels -= 1
            if until_tests and any(map(is_test_case, near.values())):
                levels = min(levels, 2 * FURTHER)  # some steps are no hops
        self.has_more |= until_tests and bool(near)

    def explore_conditions(self) -> None:
        """The way to a condition may have conditions of its own."""
        while not self.is_cut:
            wanted = {s.condition[1] for steps in self.into.values() for s in steps if s.condition}
            if not (found := self._find(wanted - self._explored)):
                return
            self.explore(found)

    def _find(self, ids: Iterable[str]) -> list[Scope]:
        wanted = set(ids)
        if missing := wanted - self.scopes.keys():
            self.scopes |= {s.id: s for s in self._snapshot.find(Selection(ids=missing))}
        return [self.scopes[id] for id in sorted(wanted) if id in self.scopes]

    def _expand(self, near: dict[str, Scope]) -> list[str]:
        """Adds the steps into these scopes, and gives the ids of those that they come from."""
        links = self._from_variables(self.walk.links(near))
        self.scopes |= {user.id: user for _, user in links}
        self._find([e.passed_by for e, _ in links] + [s.parent_id or "" for s in near.values()])
        self._wrappers.update(edge.target for edge, _ in links if edge.rule == WRAPPER_RULE)
        for edge, user in links:
            self._add_edge(edge, user, near[edge.target])
        used = {edge.target for edge, _ in links}
        self._add_unwritten([scope for id, scope in near.items() if id not in used], near)
        nodes = [(role, id) for id in near for role in get_args(Role)]
        return [step.source[1] for node in nodes for step in self.into.get(node, ())]

    def _from_variables(self, links: list[Link]) -> list[Link]:
        """What a variable's value is made of is used by whoever uses the variable."""
        holders = {u.id for _, u in links if u.kind in ("module", "class")} - self._variables.keys()
        self._variables |= {id: [] for id in holders}
        if holders:
            for variable in self._snapshot.find(Selection(parent_ids=holders, kinds=("variable",))):
                self._variables[variable.parent_id or ""].append(variable)

        def user_of(edge: Edge, user: Scope) -> Scope:
            variables = self._variables.get(user.id, ())
            return next((x for x in variables if x.start_line <= edge.line <= x.end_line), user)

        return [(edge, user_of(edge, user)) for edge, user in links]

    def _add_edge(self, edge: Edge, user: Scope, target: Scope) -> None:
        if edge.kind == "inherits":
            self.into["uses", target.id].append(Step(("uses", user.id)))
            self.into["builds", target.id].append(Step(("builds", user.id)))
            return
        step = Step(("runs", user.id), edge)
        self.into["runs", target.id].append(step._replace(condition=self._condition(edge, target)))
        if target.kind in CLASS_KINDS:
            self.into["uses", target.id].append(step)
            if not user.is_test and user.kind not in ("function", "method"):
                self.always.add(("uses", target.id))
            if edge.kind == "calls" or user.is_test:
                self.into["builds", target.id].append(step)

    def _condition(self, edge: Edge, target: Scope) -> Node | None:
        if passer := self.scopes.get(edge.passed_by):
            return ("runs", passer.id) if passer.kind in ("function", "method") else None
        owner = self.scopes.get(target.parent_id or "")
        if edge.certainty != "dispatch" or edge.rule or not owner or owner.kind == "module":
            return None
        return ("uses" if owner.kind in CLASS_KINDS else "runs"), owner.id

    def _add_unwritten(self, unused: list[Scope], near: dict[str, Scope]) -> None:
        """What a test runner, a library or the language itself runs."""
        unused_ids = {scope.id for scope in unused}
        for scope in near.values():
            if scope.kind in CLASS_KINDS and (scope.decorators or scope.id in unused_ids):
                self.always.add(("uses", scope.id))  # a container may build it
            owner = self.scopes.get(scope.parent_id or "")
            if not scope.is_test or not owner or not owner.is_test or owner.kind == "module":
                continue
            is_set_up = scope.id in unused_ids and not is_test_case(scope) and not _is_group(scope)
            if is_set_up or not _is_group(owner):
                self.into["runs", scope.id].append(Step(("runs", owner.id)))
        if groups := [scope.id for scope in near.values() if _is_group(scope)]:
            for child in self._snapshot.find(Selection(parent_ids=groups)):
                if is_test_case(child) or _is_group(child):
                    self.scopes[child.id] = child
                    self.into["runs", child.parent_id or ""].append(Step(("runs", child.id)))
        for hook in self._hooks([s for s in unused if s.kind == "method" and not s.is_test]):
            self.into["runs", hook.id].append(Step(("builds", hook.parent_id or "")))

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
            links = walk.links(near)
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

    def reached_by(self, bits: dict[Node, int]) -> dict[Node, int]:
        """For each node, the tests that get to it."""
        onward: dict[Node, list[tuple[Node, Step]]] = defaultdict(list)
        for node in self.into:
            for step in self.usable(node):
                for before in filter(None, (step.source, step.condition)):
                    onward[before].append((node, step))
        reached: dict[Node, int] = defaultdict(int, bits | dict.fromkeys(self.always, EVERY_TEST))
        waiting = deque(reached)
        queued = set(waiting)
        while waiting:
            self._clock.check()
            queued.remove(changed := waiting.popleft())
            for node, step in onward[changed]:
                tests = reached[step.source] & (reached[step.condition] if step.condition else -1)
                if tests & ~reached[node]:
                    reached[node] |= tests
                    if node not in queued:
                        queued.add(node)
                        waiting.append(node)
        return reached


def _is_group(scope: Scope) -> bool:
    return scope.is_test and (scope.kind == "class" or bool(_GROUP_CALL.match(scope.signature)))


def is_test_case(scope: Scope) -> bool:
    if not scope.is_test or scope.kind not in ("function", "method") or _is_group(scope):
        return False
    marks = [decorator.partition("(")[0].rpartition(".")[2] for decorator in scope.decorators]
    return "fixture" not in marks and bool(
        _TEST_NAME.match(scope.name)
        or _TEST_CALL.match(scope.signature)
        or any(map(_TEST_MARK.search, marks))
    )
