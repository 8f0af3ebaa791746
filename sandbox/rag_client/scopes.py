"""Scopes, and the lazy queries that find them."""

from __future__ import annotations

from typing import Any

from rag_client.results import Listing, Results, Row
from rag_client.wire import is_collection, snapshot, wire


class GraphSteps:
    """The steps that start from a query or from a single scope."""

    def _plan(self) -> dict[str, Any]:
        raise NotImplementedError

    def _then(self, step: str, arguments: dict[str, Any]) -> Query:
        plan = self._plan()
        return Query(plan["start"], [*plan["steps"], {"step": step, **arguments}], plan.get("tree"))

    def callers(self, depth: int = 1, candidates: bool = False) -> Query:
        return self._then("callers", {"depth": depth, "candidates": candidates})

    def callees(self, depth: int = 1, candidates: bool = False) -> Query:
        return self._then("callees", {"depth": depth, "candidates": candidates})

    def consumers(self, depth: int = 1, candidates: bool = False) -> Query:
        return self._then("consumers", {"depth": depth, "candidates": candidates})

    def dependencies(self, depth: int = 1, candidates: bool = False) -> Query:
        return self._then("dependencies", {"depth": depth, "candidates": candidates})

    def subclasses(self, depth: int = 1) -> Query:
        return self._then("subclasses", {"depth": depth})

    def bases(self, depth: int = 1) -> Query:
        return self._then("bases", {"depth": depth})

    def overrides(self, depth: int = 1) -> Query:
        return self._then("overrides", {"depth": depth})

    def overridden_by(self, depth: int = 1) -> Query:
        return self._then("overridden_by", {"depth": depth})

    def children(self, depth: int = 1) -> Query:
        return self._then("children", {"depth": depth})

    def parent(self, depth: int = 1) -> Query:
        return self._then("parent", {"depth": depth})

    def tests(self, unlikely: bool = False) -> Query:
        return self._then("tests", {"unlikely": unlikely} if unlikely else {})

    def externals(self) -> Query:
        return self._then("externals", {})

    def definitions(self) -> Query:
        return self._then("definitions", {})

    def mentions(self) -> Results:
        return Results({"op": "mentions", "plan": self._plan()}, Mention)


class Scope(Row, GraphSteps):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.id: str = data["id"]
        self.name: str = data["name"]
        self.qualified_name: str = data["qualified_name"]
        self.kind: str = data["kind"]
        self.file: str = data["file"]
        self.start_line: int = data["start_line"]
        self.end_line: int = data["end_line"]
        self.language: str = data["language"]
        self.signature: str = data["signature"]
        self.docstring: str = data["docstring"]
        self.decorators: list[str] = data["decorators"]
        self.base_names: list[str] = data["base_names"]
        self.is_test: bool = data["is_test"]
        self.score: float | None = data["score"]
        self.via = Via(data["via"]) if data["via"] else None
        self._is_brief = data["is_hop"]

    def source(self) -> str:
        text: str = wire.request({"op": "source", "id": self.id})["value"]
        return text

    def _key(self) -> object:
        return self.id

    def _plan(self) -> dict[str, Any]:
        return {"start": [self.id], "steps": []}

    def __repr__(self) -> str:
        place = f" {self.file}:{self.start_line}-{self.end_line}" if self.file else ""
        return f"<{self.kind} {self.qualified_name}{place}>"


class Via:
    """The edge by which a step reached a scope."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.scope: Scope = Scope(data["scope"])
        self.file: str = data["file"]
        self.line: int = data["line"]
        self.lines: list[int] = data["lines"]
        self.kind: str = data["kind"]
        self.certainty: str = data["certainty"]
        self.depth: int = data["depth"]
        self.rule: str = data["rule"]

    def __repr__(self) -> str:
        rule = f", by the rule {self.rule}" if self.rule else ""
        return (
            f"<via {self.scope.qualified_name}: {self.kind} at {self.file}:{self.line}, "
            f"{self.certainty}, depth {self.depth}{rule}>"
        )


class Hit(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.file: str = data["file"]
        self.line: int = data["line"]
        self.text: str = data["text"]
        self.scope = Scope(data["scope"])

    def _key(self) -> object:
        return (self.file, self.line)

    def __repr__(self) -> str:
        return f"<hit {self.file}:{self.line} {self.text.strip()[:160]}>"


class Mention(Hit):
    def __init__(self, data: dict[str, Any]) -> None:
        Hit.__init__(self, data)
        self.name: str = data["name"]
        self.setting: str = data["setting"]


class Entry(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.kind: str = data["kind"]
        self.name: str = data["name"]
        self.handler = Scope(data["handler"]) if data["handler"] else None
        self.file: str = data["file"]
        self.line: int = data["line"]
        self.rule: str = data["rule"]
        self.guards: list[str] = data["guards"]

    def _key(self) -> object:
        return (self.kind, self.name, self.file, self.line)

    def __repr__(self) -> str:
        handler = "" if self.handler is None else f" runs {self.handler.qualified_name}"
        return f"<{self.kind} {self.name}{handler} {self.file}:{self.line}>"


class Query(Listing, GraphSteps):
    def __init__(
        self, start: list[str] | None, steps: list[dict[str, Any]], tree: str | None = None
    ) -> None:
        plan = in_tree(tree, {"start": start, "steps": steps})
        Listing.__init__(self, {"op": "scopes", "plan": plan}, Scope)
        self._total: int | None = None

    def _plan(self) -> dict[str, Any]:
        plan: dict[str, Any] = self._message["plan"]
        return plan

    def where(self, *given: object, **fields: object) -> Query:
        return self._then("where", {"fields": _filters("where", given, fields)})

    def exclude(self, *given: object, **fields: object) -> Query:
        return self._then("exclude", {"fields": _filters("exclude", given, fields)})

    def named(self, name: str | list[str]) -> Query:
        return self._then("named", {"name": name})

    def search(
        self, text: str, top_k: int = 10, mode: str = "hybrid", alpha: float | None = None
    ) -> Query:
        return self._then("search", {"text": text, "top_k": top_k, "mode": mode, "alpha": alpha})

    def union(self, other: object) -> Query:
        return self._then("union", {"other": as_query(other)._plan()})

    def intersect(self, other: object) -> Query:
        return self._then("intersect", {"other": as_query(other)._plan()})

    def minus(self, other: object) -> Query:
        return self._then("minus", {"other": as_query(other)._plan()})

    def limit(self, n: int) -> Query:
        return self._then("limit", {"n": n})

    def count(self) -> int:
        if self._ran:
            return self.__len__()
        if self._total is None:
            self._total = int(wire.request({**self._message, "count_only": True})["total"])
        return self._total

    def __or__(self, other: object) -> Query:
        return self.union(other)

    def __and__(self, other: object) -> Query:
        return self.intersect(other)

    def __sub__(self, other: object) -> Query:
        return self.minus(other)

    def __contains__(self, item: object) -> bool:
        if isinstance(item, str):
            rows = self._rows()
            return any(s.id == item or f".{s.qualified_name}".endswith(f".{item}") for s in rows)
        return item in self._rows()


def in_tree(tree: str | None, message: dict[str, Any]) -> dict[str, Any]:
    return message if tree is None else {**message, "tree": tree}


def as_query(start: object, tree: str | None = None) -> Query:
    if isinstance(start, Query):
        return start
    return Query(list(dict.fromkeys(_ids(start))), [], tree)


def _ids(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, Scope):
        return [value.id]
    if isinstance(value, Hit):
        return [value.scope.id]
    if isinstance(value, Entry):
        return [] if value.handler is None else [value.handler.id]
    if is_collection(value):
        return [scope_id for item in value for scope_id in _ids(item)]
    raise TypeError(f"Expected a query, scopes or scope ids, not {describe(value)}.")


def describe(value: object) -> str:
    return "None (did first() find nothing?)" if value is None else type(value).__name__


def _filters(step: str, given: tuple[object, ...], fields: dict[str, object]) -> dict[str, Any]:
    if given:
        raise TypeError(
            f'{step}() takes fields by name, as in {step}(kind="class"). '
            "To filter with a function, write [s for s in query if ...]."
        )
    return snapshot(fields)
