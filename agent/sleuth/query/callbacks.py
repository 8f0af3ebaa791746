"""Keeps a walk from joining one caller of a helper to the function that another one passed it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from sleuth.graph import WRAPPER_RULE, Edge, Scope

Link = tuple[Edge, Scope]
"""An edge, with the scope at its far end."""


class Callbacks(Protocol):
    def admitted(self, links: list[Link], near: dict[str, Scope]) -> list[Link]:
        """The links of one level that can lie on a real chain of calls from the start."""

    def reopened(self, links: list[Link]) -> list[Scope]:
        """After those links, the helpers that lead further than when they were last left."""


class Downwards:
    """Towards callees: a helper calls a function only once the walk has met whoever passed it."""

    def __init__(self, start: Iterable[str]) -> None:
        self._start = set(start)
        self._met = set(self._start)
        self._waiting: dict[str, list[Scope]] = defaultdict(list)
        self._wrappers: set[str] = set()
        """What one of these wraps was reached by the same call, and the rest is not reached."""

    def admitted(self, links: list[Link], near: dict[str, Scope]) -> list[Link]:
        kept = []
        for edge, far in links:
            if not edge.passed_by or edge.source in self._start:
                kept.append((edge, far))
            elif edge.source in self._wrappers:
                continue
            elif edge.passed_by in self._met:
                kept.append((edge, far))
            else:
                self._waiting[edge.passed_by].append(near[edge.source])
        self._wrappers.update(far.id for edge, far in kept if edge.rule == WRAPPER_RULE)
        return kept

    def reopened(self, links: list[Link]) -> list[Scope]:
        self._met.update(far.id for _, far in links)
        return [helper for _, far in links for helper in self._waiting.pop(far.id, ())]


class Upwards:
    """Towards callers: from a helper reached by a callback, only to those who passed it."""

    def __init__(self, start: Iterable[str]) -> None:
        self._open = set(start)
        self._passers: dict[str, set[str]] = defaultdict(set)

    def admitted(self, links: list[Link], near: dict[str, Scope]) -> list[Link]:
        # Whoever reaches a function through its wrapper has an edge to the function too.
        links = [(e, far) for e, far in links if e.rule != WRAPPER_RULE or e.target in self._open]
        # Where no passer calls the helper itself, the function came by a way that is not known.
        narrowed = {
            edge.target
            for edge, far in links
            if edge.target not in self._open and far.id in self._passers[edge.target]
        }
        return [
            (edge, far)
            for edge, far in links
            if edge.target not in narrowed or far.id in self._passers[edge.target]
        ]

    def reopened(self, links: list[Link]) -> list[Scope]:
        helpers = []
        for edge, far in links:
            if far.id in self._open or edge.passed_by in self._passers[far.id]:
                continue
            if self._passers[far.id]:
                helpers.append(far)
            if edge.passed_by:
                self._passers[far.id].add(edge.passed_by)
            else:
                self._open.add(far.id)
        return helpers
