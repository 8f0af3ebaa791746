"""The map for a terminal, which cannot draw its Mermaid diagram."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from posixpath import basename

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from sleuth.cli.terminal import file_style, plain, shortened
from sleuth.query.map.diagram import label
from sleuth.query.map.markdown import (
    ENTRY_KINDS,
    counted,
    entries_by_kind,
    extent,
    handler_name,
    sample,
    some,
)
from sleuth.query.map.model import ROOT, CodeMap, Component, Link, Source

_USES = 4
_ENTRIES = 3
_ALSO = 8


def map_rows(found: CodeMap, root: Path | None, width: int, height: int | None) -> list[Text]:
    """A row for each component, and a few on the rest; at most `height`, if that is given."""
    kinds = Counter(entry.kind for entry in found.entries)
    starts = [place.file for place in found.reading]
    closing = [
        Text.assemble((title, "bold"), plain(", ".join(items)))
        for title, items in {
            "Start at: ": starts,
            "Ways in: ": [
                counted(n, ENTRY_KINDS.get(kind, kind)) for kind, n in kinds.most_common()
            ],
        }.items()
        if items
    ]
    shown = found.components[: None if height is None else max(1, height - 1 - len(closing))]
    title = Text("Components, their lines, and what they use", "bold")
    cut = f" ({len(shown)} of {len(found.components)})" if shown != found.components else ""
    title.append(cut, "not bold yellow")
    rows = [title.append("; sleuth map has more", "not bold dim")]
    column = min(max((cell_len(label(each)) for each in shown), default=0), width // 3)
    for component in shown:
        name = Text(shortened(plain(label(component)), column), file_style(root, component.path))
        used = ", ".join(_target(found, link) for link in _links(found, component)[:_USES])
        gap = " " * (column - name.cell_len)
        size = f"{component.lines:>9,}  "
        rows.append(Text.assemble("  ", name, gap, (size, "dim"), plain(used)))
    for row in rows + closing:
        row.truncate(width, overflow="ellipsis")
    return rows + closing


def print_map(found: CodeMap, root: Path | None, screen: Console) -> None:
    for indent, text in _Paragraphs(found, root).all():
        hanging = 2 if indent else 0
        for number, row in enumerate(text.wrap(screen, screen.width - indent - hanging)):
            row.rstrip()
            margin = " " * (indent + hanging if number else indent)
            screen.print(Text.assemble(margin, row), soft_wrap=True)


class _Paragraphs:
    def __init__(self, found: CodeMap, root: Path | None) -> None:
        self._map = found
        self._root = root

    def all(self) -> Iterator[tuple[int, Text]]:
        """Each with its indent. What to read comes last, where it stays on the screen."""
        found = self._map
        yield 0, Text(plain(f"Map of {found.title}"), "bold")
        yield 0, Text(plain(extent(found)), "dim")
        models = [place.name for place in found.models]
        libraries = [library.name for library in found.libraries]
        sections = {
            "Components": [row for each in found.components for row in self._component(each)],
            "Around it": [(2, self._neighbour(link)) for link in found.neighbours],
            "Ways in": list(self._entries()),
            "Data models": _listed(models, found.models_found),
            "Outside libraries": _listed(libraries, found.libraries_found),
            "Where to start reading": [
                (2, self._place(place.file, place.line).append(f"  {place.note}", "dim"))
                for place in found.reading
            ],
        }
        for title, rows in sections.items():
            if rows:
                yield 0, Text(f"\n{title}", "bold")
                yield from rows

    def _place(self, file: str, line: int = 1) -> Text:
        text = f"{file}:{line}" if line > 1 else file
        return Text.assemble((plain(text), file_style(self._root, file)))

    def _source(self, source: Source) -> Text:
        text = plain(f"{basename(source.file)}:{source.start_line}")
        return Text.assemble((text, file_style(self._root, source.file)))

    def _component(self, component: Component) -> Iterator[tuple[int, Text]]:
        size = f"  {counted(component.files, 'file')}, {counted(component.lines, 'line')}"
        name = self._place(component.path)
        if component.kind == "rest":
            name = Text(label(component)) if component.path == ROOT else Text("rest of ") + name
        yield 2, name.append(size, "dim")
        if component.description:
            failure = f" (⚠ {component.status})" if component.status != "supported" else ""
            yield 4, Text.assemble(plain(component.description), (failure, "red"))
            if cited := [self._source(source) for source in component.sources]:
                yield 4, Text.assemble(("See ", "dim"), Text(", ").join(cited))
        elif component.summary:
            yield 4, Text(plain(component.summary))
        links = _links(self._map, component)
        for title, text in {
            "Holds": some(component.also, _ALSO),
            "Offers": ", ".join(place.name for place in component.key_scopes),
            "Uses": some([f"{_target(self._map, link)} ({link.count:,})" for link in links], _USES),
        }.items():
            if text:
                yield 4, Text.assemble((f"{title} ", "dim"), plain(text))

    def _neighbour(self, link: Link) -> Text:
        is_out = link.source == self._map.path
        other = self._place(link.target if is_out else link.source)
        return Text.assemble("Uses " if is_out else "Used by ", other, f" ({link.count:,})")

    def _entries(self) -> Iterator[tuple[int, Text]]:
        for title, entries in entries_by_kind(self._map):
            cut = f"{_ENTRIES} of " * (len(entries) > _ENTRIES)
            yield 2, Text.assemble(title, (f" ({cut}{len(entries):,})", "dim"))
            for entry in sample(entries, _ENTRIES):
                handler = handler_name(entry) if entry.kind == "signal" else ""
                name = "" if entry.name == entry.file else f"{handler or entry.name}  "
                yield 4, Text.assemble(plain(name), self._place(entry.file, entry.line))


def _links(found: CodeMap, component: Component) -> list[Link]:
    return [link for link in found.links if link.source == component.path]


def _target(found: CodeMap, link: Link) -> str:
    return next(label(each) for each in found.components if each.path == link.target)


def _listed(names: list[str], total: int) -> list[tuple[int, Text]]:
    more = f" and {total - len(names):,} more" if total > len(names) else ""
    return [(2, Text(plain(", ".join(names) + more)))] if names else []
