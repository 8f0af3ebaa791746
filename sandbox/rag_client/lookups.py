"""The `rag` object, and the rows of its lookups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rag_client.results import Results, Row, Run
from rag_client.scopes import Entry, Hit, Query, Scope, as_query, in_tree
from rag_client.wire import pattern_text, wire

if TYPE_CHECKING:
    import re


class Excerpt(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.file: str = data["file"]
        self.start_line: int = data["start_line"]
        self.end_line: int = data["end_line"]
        self.text: str = data["text"]

    def _key(self) -> object:
        return (self.file, self.start_line, self.end_line)

    def __repr__(self) -> str:
        return f"<excerpt {self.file}:{self.start_line}-{self.end_line}>"

    def __str__(self) -> str:
        return self.text

    def __contains__(self, text: str) -> bool:
        return text in self.text


class Import(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.module: str = data["module"]
        self.file: str = data["file"]
        self.line: int = data["line"]
        self.origin: str = data["origin"]

    def _key(self) -> object:
        return (self.module, self.file, self.line)

    def __repr__(self) -> str:
        return f"<import {self.module} ({self.origin}) {self.file}:{self.line}>"


class Overview(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.languages: dict[str, int] = data["languages"]
        self.folders: dict[str, int] = data["folders"]
        self.entry_points = [Scope(row) for row in data["entry_points"]]
        self.central = [Scope(row) for row in data["central"]]
        self.components: list[dict[str, Any]] = data["components"]
        self.links: list[dict[str, Any]] = data["links"]
        self.models: list[dict[str, Any]] = data["models"]
        self.libraries: list[str] = data["libraries"]

    def __repr__(self) -> str:
        return (
            f"<overview languages={self.languages} folders={self.folders} "
            f"components={[component['path'] for component in self.components]} "
            f"entry_points={self.entry_points} central={self.central}>"
        )


class Commit(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.sha: str = data["sha"]
        self.date: str = data["date"]
        self.author: str = data["author"]
        self.message: str = data["message"]
        self.files: list[str] = data["files"]

    def diff(self) -> str:
        text: str = wire.request({"op": "diff", "ref": self._ref})["value"]
        return text

    def _key(self) -> object:
        return self.sha

    def __repr__(self) -> str:
        subject = self.message.split("\n")[0]
        return f"<commit {self.sha[:7]} {self.date[:10]} {self.author}: {subject}>"


class Head(Row):
    def __init__(self, data: dict[str, Any]) -> None:
        Row.__init__(self, data)
        self.sha: str = data["sha"]
        self.branch: str | None = data["branch"]
        self.describe: str = data["describe"]
        self.dirty: bool = data["dirty"]

    def __repr__(self) -> str:
        return f"<head {self.sha} branch={self.branch} describe={self.describe} dirty={self.dirty}>"


class Rag:
    def __init__(self, tree: str | None = None) -> None:
        self._tree = tree

    def scope(self, start: object = None) -> Query:
        return Query(None, [], self._tree) if start is None else as_query(start, self._tree)

    def at(self, file: str, line: int) -> Query:
        return self.scope()._then("at", {"file": file, "line": line})

    def external(self, name: str) -> Query:
        return self.scope()._then("external", {"name": name})

    def changes(self, rev: str | None = None) -> Query:
        self._own_only("changes")
        return self.scope()._then("changes", {"rev": rev})

    def grep(
        self,
        pattern: str | re.Pattern[str],
        file: str | list[str] | None = None,
        tests: bool = True,
        exclude: str | list[str] | None = None,
    ) -> Results:
        where = {"file": file, "tests": tests, "exclude": exclude}
        return self._results({"op": "grep", "pattern": pattern_text(pattern), **where}, Hit)

    def read(self, file: str, start: int | None = None, end: int | None = None) -> Row:
        request = {"op": "read", "file": file, "start": start, "end": end}
        return _only(self._results(request, Excerpt))

    def files(self, glob: str | None = None) -> Results:
        return self._results({"op": "files", "glob": glob}, str)

    def overview(self) -> Row:
        return _only(self._results({"op": "overview"}, Overview))

    def imports(self, file: str | None = None) -> Results:
        return self._results({"op": "imports", "file": file}, Import)

    def entries(self, kind: str | None = None) -> Results:
        return self._results({"op": "entries", "kind": kind}, Entry)

    def path(self, a: object, b: object) -> Results:
        return Results({"op": "path", "source": self._end(a), "target": self._end(b)}, Scope)

    def history(
        self,
        target: object = None,
        limit: int = 10,
        rev: str | None = None,
        name: str | None = None,
    ) -> Results:
        file = target if isinstance(target, str) else None
        plan = None if target is None or isinstance(target, str) else as_query(target)._plan()
        request = {"op": "history", "file": file, "plan": plan, "limit": limit}
        if rev is not None or name is not None:
            request = {**request, "rev": rev, "name": name}
        return self._results(request, Commit)

    def head(self) -> Row:
        self._own_only("head")
        return _only(Results({"op": "head"}, Head))

    def revision(self, rev: str) -> Rag:
        self._own_only("revision")
        return Rag(wire.request({"op": "open", "kind": "revision", "name": rev})["value"])

    def package(self, name: str) -> Rag:
        return Rag(wire.request({"op": "open", "kind": "package", "name": name})["value"])

    def run(
        self,
        command: str | list[str],
        files: dict[str, str] | None = None,
        seconds: float | None = None,
    ) -> Run:
        self._own_only("run")
        request = {"op": "run", "command": command, "files": files, "seconds": seconds}
        return Run(wire.request(request)["value"])

    def _results(self, request: dict[str, Any], build: Any) -> Results:
        return Results(in_tree(self._tree, request), build)

    def _end(self, end: object) -> dict[str, Any]:
        if isinstance(end, str) and "::" not in end:
            return self.scope().named(end)._plan()
        return as_query(end, self._tree)._plan()

    def _own_only(self, call: str) -> None:
        if self._tree is not None:
            raise ValueError(f"{call}() is about the checkout, not {self._tree}: use rag.{call}().")

    def __repr__(self) -> str:
        return "<rag>" if self._tree is None else f"<rag of {self._tree}>"


def _only(results: Results) -> Row:
    row: Row = results.first()
    row._receipt = results._receipt
    return row


rag = Rag()
