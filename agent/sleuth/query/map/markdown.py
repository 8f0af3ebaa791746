"""The map as Markdown that can be committed: relative links, and no date or path of a machine."""

import re
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename, join, normpath
from urllib.parse import quote

from sleuth.query.map.diagram import as_mermaid, label
from sleuth.query.map.model import (
    REASONS,
    ROOT,
    CodeMap,
    Component,
    Library,
    Link,
    Place,
    Source,
    WayIn,
)

_LISTED_LINKS = 5
_LISTED_ENTRIES = 6
_LISTED_FOLDERS = 12
ENTRY_KINDS = {
    "main": "program",
    "command": "command",
    "route": "route",
    "job": "job",
    "schedule": "schedule",
    "signal": "signal receiver",
}
DESCRIBED = (
    "A model wrote the descriptions from a sample of each component, and a judge checked them "
    "against the lines that they cite. One that did not pass is marked."
)
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!]")


def as_markdown(found: CodeMap, root: str = "") -> str:
    return "\n\n".join(_Document(found, root).blocks())


def code(text: str) -> str:
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{text}{fence}" if fence == "`" else f"{fence} {text} {fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(texts: Sequence[str], most: int) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def extent(found: CodeMap) -> str:
    text = f"{counted(found.files, 'file')} with {counted(found.lines, 'line')}"
    text += f", in {some([*found.languages], 4)}." if found.languages else "."
    left_out = ", ".join(f"{REASONS[part.reason]} ({part.files:,})" for part in found.left_out)
    return f"{text} Files that are left out: {left_out}." if left_out else text


def entries_by_kind(found: CodeMap) -> Iterator[tuple[str, list[WayIn]]]:
    """Under a title for each kind."""
    for kind in dict.fromkeys([*ENTRY_KINDS, *(entry.kind for entry in found.entries)]):
        if entries := [entry for entry in found.entries if entry.kind == kind]:
            yield f"{ENTRY_KINDS.get(kind, kind).capitalize()}s", entries


def sample(entries: Sequence[WayIn], most: int) -> list[WayIn]:
    """A few that stand for them all: one for each handler's class, spread evenly."""
    if len(entries) <= most:
        return list(entries)
    firsts: dict[str, WayIn] = {}
    for entry in entries:
        file, _, name = (entry.handler or "").partition("::")
        firsts.setdefault(f"{file}::{name.partition('.')[0]}", entry)
    pool = list(firsts.values()) if len(firsts) >= most else entries
    return [pool[n * len(pool) // most] for n in range(most)]


def handler_name(entry: WayIn) -> str:
    """Empty where it would add nothing to the entry's own name."""
    name = (entry.handler or "").partition("::")[2].partition("#")[0]
    return "" if entry.name.endswith(name) else name


def _prose(text: str) -> str:
    """A repository's words stay words. Its code spans are kept."""
    parts = re.split(r"`+([^`]+)`+", text)
    return "".join(code(p) if n % 2 else _MARKUP.sub(r"\\\g<0>", p) for n, p in enumerate(parts))


class _Document:
    def __init__(self, found: CodeMap, root: str) -> None:
        self._map = found
        self._root = quote(f"{root.rstrip('/')}/", safe="/:%") if root else ""
        self._labels = {component.path: label(component) for component in found.components}

    def blocks(self) -> Iterator[str]:
        found = self._map
        yield f"# Map of {code(found.title)}"
        yield extent(found)
        if not found.components:
            return
        yield f"```mermaid\n{as_mermaid(found)}\n```"
        yield self._legend()
        yield from _section("Where to start reading", map(self._reading, found.reading))
        yield from _section("Components", map(self._component, found.components))
        if any(component.description for component in found.components):
            yield DESCRIBED
        yield from _section("Around it", map(self._neighbour, found.neighbours))
        yield from _section("Ways in", self._entries())
        models = [*map(self._model, found.models)]
        yield from _section("Data models", models, found.models_found - len(models))
        libraries = [*map(self._library, found.libraries)]
        yield from _section("Outside libraries", libraries, found.libraries_found - len(libraries))

    def _legend(self) -> str:
        links = self._map.links
        if not links:
            return "The graph has no resolved use of one component by another."
        drawn = sum(link.drawn for link in links)
        cut = f" Of {len(links)} links, the {drawn} main ones are drawn." * (drawn < len(links))
        rounded = " A rounded box has ways in." * bool(self._map.entries)
        return f"An arrow means “uses”, and counts the uses that the graph resolved.{cut}{rounded}"

    def _link(self, text: str, path: str, line: int = 1, end: int = 0) -> str:
        anchor = f"#L{line}-L{end}" if end > line else f"#L{line}" if line > 1 else ""
        return f"[{text}]({self._root}{quote(normpath(path), errors='replace')}{anchor})"

    def _at(self, place: Place | WayIn | Library) -> str:
        return self._link(code(place.name), place.file, place.line)

    def _reading(self, place: Place) -> str:
        return f"{self._link(code(place.file), place.file, place.line)}: {place.note}."

    def _component(self, component: Component) -> str:
        title = self._link(code(component.path), component.path)
        size = f"{counted(component.lines, 'line')} of {component.language}"
        if component.kind != "file":
            size = f"{counted(component.files, 'file')}, {size}"
        if component.kind == "rest":
            title = "Other files" if component.path == ROOT else f"The rest of {title}"
        lines = [f"**{title}** ({size})."]
        if component.description:
            cited = [*map(self._source, component.sources)]
            lines[0] += f" {_prose(component.description)}"
            lines[0] += f" See {', '.join(cited)}." if cited else ""
            lines[0] += f" **(⚠ {component.status})**" if component.status != "supported" else ""
        elif component.summary:
            lines[0] += f" {_prose(component.summary)}"
        if component.also:
            folders = [self._link(code(f), join(component.path, f)) for f in component.also]
            lines.append(f"It holds {some(folders, _LISTED_FOLDERS)}.")
        start = []
        if component.kind != "file":
            name = component.file.removeprefix(f"{component.path}/")
            start.append(f"Start at {self._link(code(name), component.file)}.")
        if component.key_scopes:
            start.append(f"Most used: {', '.join(map(self._at, component.key_scopes))}.")
        if start:
            lines.append(" ".join(start))
        if links := [link for link in self._map.links if link.source == component.path]:
            uses = [f"{code(self._labels[link.target])} ({self._count(link)})" for link in links]
            lines.append(f"Uses {some(uses, _LISTED_LINKS)}.")
        return "\n  - ".join(lines)

    def _source(self, source: Source) -> str:
        name = code(basename(source.file))
        return self._link(name, source.file, source.start_line, source.end_line)

    def _count(self, link: Link) -> str:
        return self._link(f"{link.count:,}", link.file, link.line)

    def _neighbour(self, link: Link) -> str:
        is_out = link.source == self._map.path
        other = f"It uses {code(link.target)}" if is_out else f"{code(link.source)} uses it"
        example = self._link(code(link.name), link.file, link.line)
        return f"{other} {counted(link.count, 'time')}, as for {example}."

    def _entries(self) -> Iterator[str]:
        for title, entries in entries_by_kind(self._map):
            lines = [f"**{title}** ({len(entries):,})"]
            lines += map(self._entry, sample(entries, _LISTED_ENTRIES))
            if (more := len(entries) - _LISTED_ENTRIES) > 0:
                lines.append(f"and {more:,} more, which `sleuth map --json` lists")
            yield "\n  - ".join(lines)

    def _entry(self, entry: WayIn) -> str:
        handler = handler_name(entry)
        return self._at(entry) + (f" runs {code(handler)}" if handler else "")

    def _model(self, place: Place) -> str:
        return f"{self._at(place)}: {place.note}."

    def _library(self, library: Library) -> str:
        return f"{self._at(library)}, in {counted(library.files, 'file')}."


def _section(title: str, items: Iterable[str], more: int = 0) -> Iterator[str]:
    if listed := "\n".join(f"- {item}" for item in items):
        yield f"## {title}"
        yield listed + (f"\n- and {more:,} more, which are used less" if more else "")
