"""Reads unified diffs, and applies them to lines in either direction."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(r'diff --git ("?\w/.+?) ("?\w/.+)$|diff --git (.+) (\3)$')
_COMMIT = re.compile(r"^(?:commit|From) ([0-9a-f]{40,64})\b", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")


@dataclass(slots=True)
class Hunk:
    old_start: int
    new_start: int
    """Both count the lines before the hunk."""
    lines: list[str] = field(default_factory=list)
    """Each begins with a space, `-` or `+`."""

    def side(self, *, new: bool) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != ("-" if new else "+")]

    def position(self, lines: Sequence[str], *, new: bool) -> int | None:
        """Where one side stands in a file: of several places, the nearest to the stated one."""
        wanted, stated = self.side(new=new), self.new_start if new else self.old_start
        if not wanted:
            return stated if stated <= len(lines) else None
        starts = (at for at, line in enumerate(lines) if line == wanted[0])
        nearest = sorted(starts, key=lambda at: abs(at - stated))
        return next((at for at in nearest if lines[at : at + len(wanted)] == wanted), None)


@dataclass(slots=True)
class FileDiff:
    old: str | None
    """None for a file that is added."""
    new: str | None
    first_line: int
    last_line: int = 0
    """Of the diff's own text."""
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    def apply(self, lines: Sequence[str], *, reverse: bool = False) -> list[str] | None:
        """None if a hunk does not fit."""
        patched: list[str] = []
        done = 0
        for hunk in self.hunks:
            at = hunk.position(lines, new=reverse)
            if at is None or at < done:
                return None
            patched += [*lines[done:at], *hunk.side(new=not reverse)]
            done = at + len(hunk.side(new=reverse))
        return [*patched, *lines[done:]]


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def commits_named(text: str) -> list[str]:
    """The commits in the headers that `git show`, `git log` and `git format-patch` write."""
    return _COMMIT.findall(text)


def parse_diff(text: str) -> list[FileDiff]:
    """Whatever is not part of a diff, such as a commit's message, is passed over."""
    return [file for file in _files(text.split("\n")) if file.path]


def _files(lines: list[str]) -> Iterator[FileDiff]:
    file: FileDiff | None = None
    at = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if line.startswith("diff --git ") and (header := _GIT_HEADER.match(line[:2_000])):
            old, new = _paths(header[1] or header[3], header[2] or header[4])
            yield (file := FileDiff(old, new, at))
        elif line.startswith("--- ") and "".join(lines[at : at + 1]).startswith("+++ "):
            old, new = _paths(line[4:], lines[at][4:])
            if file is None or file.hunks or file.path != (new or old):
                yield (file := FileDiff(old, new, at))
            file.old, file.new = old, new
            at += 1
        elif file is None:
            continue
        elif hunk := _HUNK.match(line):
            at = _read_hunk(file, hunk, lines, at)
        elif line.startswith("new file mode"):
            file.old = None
        elif line.startswith("deleted file mode"):
            file.new = None
        else:
            continue
        file.last_line = at


def _read_hunk(file: FileDiff, header: re.Match[str], lines: list[str], at: int) -> int:
    old, new = int(header[2] or 1), int(header[4] or 1)
    hunk = Hunk(max(int(header[1]) - bool(old), 0), max(int(header[3]) - bool(new), 0))
    while at < len(lines) and (old > 0 or new > 0):
        line = lines[at] or " "  # editors and mail strip the space of an empty line
        if line[0] not in " +-\\":
            break
        if line[0] != "\\":
            hunk.lines.append(line)
            old, new = old - (line[0] != "+"), new - (line[0] != "-")
        at += 1
    file.hunks.append(hunk)
    return at


def _paths(old_field: str, new_field: str) -> tuple[str | None, str | None]:
    """Without git's `a/` and `b/`, or the two folders that `diff -r` compared."""
    old, new = _path(old_field), _path(new_field)
    named = [path for path in (old, new) if path]
    lettered = old != new and all(re.match(r"[abciow]/", path) for path in named)
    if lettered or (old and new and old != new and _inner(old) == _inner(new)):
        return old and _inner(old), new and _inner(new)
    return old, new


def _inner(path: str) -> str:
    return path.split("/", 1)[-1]


def _path(header: str) -> str | None:
    name = header.partition("\t")[0].rstrip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        unescaped = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
        name = unescaped.encode("latin-1", "replace").decode(errors="backslashreplace")
    return None if name == "/dev/null" else name.removeprefix("./")
