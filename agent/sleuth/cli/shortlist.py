"""The evidence of a question with no model, as rows that fit a terminal."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from textwrap import dedent

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from sleuth.cli.map_view import map_rows
from sleuth.cli.terminal import file_style, plain, shortened
from sleuth.research.shortlist import Group, Item, Line, Shortlist

_LEAST_HEIGHT = 12
_NOTE_ROWS = 3
_ROWS_OF_BEST = 3
"""The lines of code that the best match keeps, even if a later one then has no room."""


def shortlist_rows(
    found: Shortlist, root: Path | None, screen: Console, height: int | None, more: str
) -> list[Text]:
    """At most `height` rows, if that is given. `more` is how to ask for them all."""

    def wrapped(text: str, style: str) -> list[Text]:
        return list(Text(plain(text), style).wrap(screen, screen.width))

    rows = [row for missing in found.missing for row in wrapped(str(missing), "bold red")]
    notes = wrapped(" ".join(found.notes), "dim") if found.notes else []
    is_cut = height is not None and len(notes) > _NOTE_ROWS
    if is_cut:
        del notes[_NOTE_ROWS:]
        notes[-1].truncate(screen.width - 2)
        notes[-1].append(" …")
    room = None if height is None else max(height, _LEAST_HEIGHT) - len(rows) - len(notes) - 1
    if found.map and all(group.role != "entries" for group in found.groups):
        share = room // 2 if room and found.groups else room
        drawn = map_rows(found.map, root, screen.width, share)
        rows += drawn
        room = room and room - len(drawn)
    elif not found.groups:
        rows.append(Text("Nothing in the index matches the question."))
    shares = _share(found.groups, room)
    for group, counts in zip(found.groups, shares, strict=True):
        rows += _group_rows(group, counts, root, screen.width)
        is_cut |= len(counts) < len(group.items)
    if is_cut:
        notes.append(Text(f"This is cut to fit the screen; {more} shows the rest.", "dim"))
    return rows + notes


def _share(groups: list[Group], room: int | None) -> list[list[int]]:
    """For each group, how many lines of code each item that is listed gets."""
    if room is None:
        return [[len(item.lines) for item in group.items] for group in groups]
    shares: list[list[int]] = [[] for _ in groups]
    room -= len(groups)
    listed = []
    for rank, turn in enumerate(zip_longest(*(group.items for group in groups))):
        for group, counts, item in zip(groups, shares, turn, strict=True):
            if item is None or len(counts) < rank:
                continue
            is_best = rank == 0 and group is groups[0] and group.role == "matches"
            least = min(len(item.lines), _ROWS_OF_BEST if is_best else 1)
            if room > least:
                room -= 1 + least
                counts.append(least)
                listed.append((group.role != "related", rank, counts, item))
    for _, rank, counts, item in sorted(listed, key=lambda entry: entry[:2]):
        extra = min(room, len(item.lines) - counts[rank])
        counts[rank] += extra
        room -= extra
    return shares


def _group_rows(group: Group, counts: list[int], root: Path | None, width: int) -> Iterator[Text]:
    title = Text(plain(group.title), "bold")
    if not group.total:
        title.append(": none in the graph", "not bold")
    elif len(counts) < group.total:
        title.append(f" ({len(counts)} of {group.total:,})", "not bold yellow")
    elif group.total > 1:
        title.append(f" ({group.total})", "not bold")
    title.truncate(width, overflow="ellipsis")
    yield title
    digits = max((len(str(line.number)) for item in group.items for line in item.lines), default=0)
    for rank, (item, count) in enumerate(zip(group.items, counts, strict=False), 1):
        lines = sorted(sorted(item.lines, key=lambda line: not line.marked)[:count], key=_number)
        left = [line for line in item.lines if line.marked and line not in lines]
        unshown = [line.number for line in left] if group.role in ("related", "candidates") else []
        yield _heading(f"{rank:>2}. " if group.total > 1 else "    ", item, unshown, root, width)
        yield from _code(lines, item.language, digits, width)


def _number(line: Line) -> int:
    return line.number


def _heading(rank: str, item: Item, unshown: list[int], root: Path | None, width: int) -> Text:
    """The name comes first, and the path gives up its beginning if both do not fit."""
    remarks = ["by dispatch"] if item.certainty == "dispatch" else []
    if item.rule:
        remarks.append(f"by {item.rule}")
    if unshown:
        remarks.append(f"also line {', '.join(map(str, unshown))}")
    if item.more_marked:
        remarks.append(f"{item.more_marked} more")
    remark = f"  ({'; '.join(remarks)})" if remarks else ""
    title = "" if item.kind == "module" else plain(item.name)
    name = Text(shortened(title, width * 2 // 3), "bold")
    row = Text.assemble((rank, "dim"), name, "  " if name else "")
    if item.file:
        room = max(width - row.cell_len - len(remark), width // 4)
        row.append(shortened(plain(f"{item.file}:{item.line}"), room), file_style(root, item.file))
    else:
        row.append("outside the repository", "dim")
    row.append(plain(remark), "dim")
    row.truncate(width, overflow="ellipsis")
    return row


def _code(lines: list[Line], language: str, digits: int, width: int) -> Iterator[Text]:
    """Each line is highlighted alone, as those between them are missing."""
    texts = dedent("\n".join(plain(line.text).expandtabs(4) for line in lines)).split("\n")
    for line, text in zip(lines, texts, strict=False):
        code = Syntax("", language, theme="ansi_dark").highlight(text)
        code.rstrip()
        row = Text.assemble((f"    {line.number:>{digits}} │ ", "dim"), code)
        row.truncate(width, overflow="ellipsis")
        yield row
