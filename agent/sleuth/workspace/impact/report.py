"""What `impact` finds, as data, as text and as Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from pydantic import BaseModel

from sleuth.graph import Scope
from sleuth.query.rows import local_name

LISTED = 25


class Reached(BaseModel):
    id: str
    name: str
    qualified_name: str
    kind: str
    file: str
    start_line: int
    end_line: int
    language: str
    is_test: bool
    reason: str
    distance: int = 0
    """How many steps lie between it and the change."""

    @classmethod
    def of(cls, scope: Scope, reason: str, distance: int = 0, **more: Any) -> Self:
        fields = {name: getattr(scope, name) for name in cls.model_fields if hasattr(scope, name)}
        return cls(**fields, reason=reason, distance=distance, **more)

    @property
    def title(self) -> str:
        is_code = self.kind not in ("module", "section")
        return re.sub(r"#\d+", "", self.id.partition("::")[2]) if is_code else self.name


class Changed(Reached):
    """The lines of a removed scope are those that it had."""

    status: str


class Broken(BaseModel):
    name: str
    file: str
    line: int
    reason: str


class Way(BaseModel):
    """A route, a job or another way in that reaches the change."""

    kind: str
    name: str
    handler: str | None
    file: str
    line: int
    reason: str
    distance: int


class Impact(BaseModel):
    change: str
    changed: list[Changed] = []
    broken: list[Broken] = []
    affected: list[Reached] = []
    entries: list[Way] = []
    tests: list[Reached] = []
    """Like `affected` and `entries`, nearest first."""
    notes: list[str] = []
    """What the lists cannot show."""

    def test_paths(self) -> list[str]:
        return list(dict.fromkeys(test.file for test in self.tests))

    def text(self) -> str:
        lines = []
        for title, rows, more in self._sections(str):
            lines += [title, *(f"  {row}" for row in [*rows, *more]), ""]
        return "\n".join(lines).rstrip() or f"Nothing that is indexed differs in {self.change}."

    def markdown(self) -> str:
        """Whatever comes from the repository stands in code spans, where it is only text."""
        lines = [f"## Impact of {_code(self.change)}", ""]
        for title, rows, more in self._sections(_code):
            lines += [f"### {title}", "", *(f"- {row}" for row in [*rows, *more]), ""]
        if self.notes:
            lines += ["### Not known", "", *(f"- {_code(note)}" for note in self.notes)]
        return "\n".join(lines).rstrip()

    def _sections(self, quote: Callable[[str], str]) -> Iterator[tuple[str, list[str], list[str]]]:
        def row(place: str, name: str, reason: str) -> str:
            return f"{quote(place)}  {quote(name)}: {quote(reason)}"

        def scopes(found: Sequence[Reached]) -> list[str]:
            return [row(f"{one.file}:{one.start_line}", one.title, one.reason) for one in found]

        files: dict[str, list[Reached]] = {}
        for test in self.tests:
            files.setdefault(test.file, []).append(test)
        sections = {
            "Broken": [row(f"{b.file}:{b.line}", b.name, b.reason) for b in self.broken],
            "Changed": scopes(self.changed),
            "Affected": scopes(self.affected),
            "Ways in": [row(way.kind, way.name, way.reason) for way in self.entries],
            "Test files": [
                row(file, _some(tests), tests[0].reason) for file, tests in files.items()
            ],
        }
        for title, rows in sections.items():
            most = 2 * LISTED if title in ("Broken", "Changed", "Test files") else LISTED
            more = [f"and {len(rows) - most:,} more; --json lists them all"]
            if rows:
                yield f"{title} ({len(rows):,})", rows[:most], more if len(rows) > most else []


def named(scope: Scope) -> str:
    return scope.file if scope.kind == "module" else local_name(scope)


def _some(tests: list[Reached]) -> str:
    return tests[0].title + (f" (and {len(tests) - 1} more)" if len(tests) > 1 else "")


def _code(text: str) -> str:
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{text}{fence}" if fence == "`" else f"{fence} {text} {fence}"
