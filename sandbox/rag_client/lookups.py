"""The `rag` object, and the rows of its lookups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rag_client.results import Results, Row, Run
from rag_client.scopes import Hit, Query, Scope, as_query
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

    def __repr__(self) -> str:
        return (
            f"<overview languages={self.languages} folders={self.folders} "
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


class Rag:
    def scope(self, start: object = None) -> Query:
        return Query(None, []) if start is None else as_query(start)

    def grep(
        self,
        pattern: str | re.Pattern[str],
        file: str | list[str] | None = None,
        tests: bool = True,
        exclude: str | list[str] | None = None,
    ) -> Results:
        where = {"file": file, "tests": tests, "exclude": exclude}
        return Results({"op": "grep", "pattern": pattern_text(pattern), **where}, Hit)

    def read(self, file: str, start: int | None = None, end: int | None = None) -> Row:
        return _only(Results({"op": "read", "file": file, "start": start, "end": end}, Excerpt))

    def files(self, glob: str | None = None) -> Results:
        return Results({"op": "files", "glob": glob}, str)

    def overview(self) -> Row:
        return _only(Results({"op": "overview"}, Overview))

    def imports(self, file: str | None = None) -> Results:
        return Results({"op": "imports", "file": file}, Import)

    def path(self, a: object, b: object) -> Results:
        return Results({"op": "path", "source": _end(a), "target": _end(b)}, Scope)

    def history(self, target: object = None, limit: int = 10) -> Results:
        file = target if isinstance(target, str) else None
        plan = None if target is None or isinstance(target, str) else as_query(target)._plan()
        return Results({"op": "history", "file": file, "plan": plan, "limit": limit}, Commit)

    def run(
        self,
        command: str | list[str],
        files: dict[str, str] | None = None,
        seconds: float | None = None,
    ) -> Run:
        request = {"op": "run", "command": command, "files": files, "seconds": seconds}
        return Run(wire.request(request)["value"])

    def __repr__(self) -> str:
        return "<rag>"


def _only(results: Results) -> Row:
    row: Row = results.first()
    row._receipt = results._receipt
    return row


def _end(end: object) -> dict[str, Any]:
    if isinstance(end, str) and "::" not in end:
        return Query(None, []).named(end)._plan()
    return as_query(end)._plan()


rag = Rag()
