"""Walks the graph backwards from a change, nearest first, and keeps the reason for each step."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sleuth.graph import EdgeKind, Scope
from sleuth.index.languages import family_of
from sleuth.store.protocol import Selection, Snapshot
from sleuth.workspace.impact.report import named

NEAREST = 4_000
"""How many scopes a walk reaches, unless all are asked for."""
MAX_NAMESAKES = 8
"""A name that more scopes share than this says nothing about which one is meant."""

_VERBS: dict[EdgeKind, str] = {"calls": "calls", "references": "uses", "inherits": "extends"}
_CLASSES = ("class", "interface", "enum", "type")
_FUNCTIONS = ("function", "method")
_GUESS = 5
"""The length of a step that rests on a name alone, or on an import."""


class Step(NamedTuple):
    scope: Scope
    distance: int
    reason: str
    origin: str = ""
    """The name of the changed scope that it leads to, if the reason names another."""
    is_guess: bool = False
    by_name: bool = True
    """Whether unresolved uses of its name are followed. One guess must not rest on another."""
    is_remote: bool = False
    """Whether the way to the change crosses from one language to another, as a request does."""
    whole: bool = True
    """False for a class that is reached through one member: its other members are as they were."""

    @property
    def explained(self) -> str:
        leads = "may lead" if self.is_guess else "leads"
        return f"{self.reason}, which {leads} to {self.origin}" if self.origin else self.reason


class Dependents:
    def __init__(self, snapshot: Snapshot, *, exhaustive: bool) -> None:
        self._snapshot = snapshot
        self._exhaustive = exhaustive
        self.reached: dict[str, Step] = {}
        self.is_cut = False
        self._starts: set[str] = set()

    def walk(self, starts: Iterable[Step]) -> None:
        waiting: dict[int, list[Step]] = defaultdict(list)
        for step in starts:
            waiting[step.distance].append(step)
            self._starts.add(step.scope.id)
        while waiting:
            level: dict[str, Step] = {}
            for step in sorted(waiting.pop(min(waiting)), key=lambda step: step.is_guess):
                if step.scope.id not in self.reached:
                    level.setdefault(step.scope.id, step)
            self.reached |= level
            if len(self.reached) > NEAREST and not self._exhaustive:
                self.is_cut = True
                return
            for step in self._next(level) if level else ():
                if step.scope.id not in self.reached:
                    waiting[step.distance].append(step)

    def _next(self, level: dict[str, Step]) -> Iterator[Step]:
        called: set[str] = set()
        seen: set[object] = set()
        for edge, user in self._snapshot.edges(level.keys(), "in", [*_VERBS, "imports"]):
            step = level[edge.target]
            if edge.kind == "imports":
                if step.scope.kind == "module" and step.scope.id in self._starts:
                    yield self._step(step, user, "imports", _GUESS)
            elif step.scope.kind != "module":
                if not user.is_test or step.scope.is_test:
                    called.add(edge.target)
                way = user.id, edge.certainty, step.is_guess, step.scope.language
                if user.id in self.reached or way in seen:
                    continue
                seen.add(way)
                is_sure = edge.certainty != "candidate"
                verb = _VERBS[edge.kind] if edge.certainty == "resolved" else "may call"
                yield self._step(step, user, verb, 1 if is_sure else _GUESS)
        yield from self._by_name(level)
        yield from self._outwards(level, called)
        yield from self._inwards(level)

    def _by_name(self, level: dict[str, Step]) -> Iterator[Step]:
        steps = {
            s.scope.name: s for s in level.values() if s.scope.kind not in ("module", "section")
        }
        steps = {name: s for name, s in steps.items() if s.by_name and not s.scope.is_test}
        namesakes: dict[str, int] = defaultdict(int)
        for scope in self._snapshot.find(Selection(names=steps.keys(), is_test=False)):
            namesakes[scope.name] += 1
        telling = [n for n, s in steps.items() if namesakes[n] <= MAX_NAMESAKES or not s.distance]
        sites = self._snapshot.sites_named(telling)
        users = self._by_id({site.source for site in sites} - self.reached.keys())
        for site in sites:
            step, user = steps[site.name], users.get(site.source)
            if user and family_of(user.language) == family_of(step.scope.language):
                yield self._step(step, user, "may use (by name alone)", _GUESS)

    def _outwards(self, level: dict[str, Step], called: set[str]) -> Iterator[Step]:
        """What the language or a framework calls is reached through the scope that holds it."""
        parents = self._by_id({step.scope.parent_id or "" for step in level.values()})
        parents |= {
            e.source: owner for e, owner in self._snapshot.edges(level, "out", ["member_of"])
        }
        for id, step in level.items():
            scope = step.scope
            parent = parents.get(id) or parents.get(scope.parent_id or "")
            if parent is None or parent.kind == "module" or is_test_case(scope):
                continue
            is_setting = scope.kind == "variable" and parent.kind in _CLASSES
            if parent.kind in _FUNCTIONS or (is_setting and id not in called):
                yield self._step(step, parent, "holds", 1)
            elif id not in called or re.fullmatch(r"__\w+__", scope.name):
                held = self._step(step, parent, "holds", 1 if scope.is_test else 2)
                yield held._replace(whole=scope.is_test)

    def _inwards(self, level: dict[str, Step]) -> Iterator[Step]:
        """A class's bases and settings bear on its methods, and a test file's top on its tests."""
        owners = {
            id: step
            for id, step in level.items()
            if step.whole and (step.scope.kind in _CLASSES or step.scope.kind == "module")
            if step.scope.is_test or step.distance <= 1 or step.reason.startswith("holds")
            if step.scope.kind != "module" or step.scope.is_test or id in self._starts
        }
        for member in self._snapshot.find(Selection(parent_ids=owners.keys())) if owners else ():
            step = owners[member.parent_id or ""]
            if member.kind != "variable" and (member.is_test or step.scope.kind != "module"):
                yield self._step(step, member, "is part of", 1)._replace(by_name=False)

    def _step(self, start: Step, scope: Scope, verb: str, length: int) -> Step:
        origin = start.origin
        if not origin and start.scope.id not in self._starts:
            origin = start.reason.rpartition(" ")[2]
        is_guess = start.is_guess or length == _GUESS
        reason, by_name = f"{verb} {named(start.scope)}", start.by_name and not is_guess
        crosses = family_of(scope.language) != family_of(start.scope.language)
        distance = start.distance + length + crosses * _GUESS
        return Step(scope, distance, reason, origin, is_guess, by_name, start.is_remote or crosses)

    def _by_id(self, ids: set[str]) -> dict[str, Scope]:
        return {scope.id: scope for scope in self._snapshot.find(Selection(ids=ids))}


def is_test_case(scope: Scope) -> bool:
    """What a test runner runs, as against a fixture or a helper."""
    if not scope.is_test or scope.kind in ("variable", "section"):
        return False
    if scope.language == "python":
        is_collected = re.search(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$", scope.file)
        is_test = scope.kind in _FUNCTIONS and scope.name.startswith("test")
        is_fixture = any("fixture" in decorator for decorator in scope.decorators)
        return bool(is_collected and is_test and not is_fixture)
    if scope.language == "go":
        return scope.name.startswith(("Test", "Example", "Fuzz"))
    if re.search(r"[._-](test|spec|cy)\.\w+$", scope.file):
        return scope.kind == "module" or " " in scope.name  # blocks, which may have no scope
    marks = " ".join([*scope.decorators, scope.name[:4]])
    return scope.kind in _FUNCTIONS and bool(re.search(r"(?i)test|fact|theory", marks))
