"""Finds the frames of a traceback, and their files under another machine's paths."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import normpath
from typing import NamedTuple

_MAX_LINE_CHARS = 1_000
_PYTHON = re.compile(r'File "([^"]+)", line (\d{1,8})(?:, in (\S+))?')
_JVM = re.compile(r"at (?:[\w.@-]*/+)*([\w.$]+)\.([\w$<>-]+)\(([\w$-]+\.\w+):(\d{1,8})\)")
_JAVASCRIPT = re.compile(
    r"at (?:async |new )?(?:(\S+) (?:\[as \S+\] )?\()?([^()]+?):(\d{1,8}):\d+\)?\s*$"
)
_PLACE = re.compile(
    r"(?<![\w./\\@~+:-])((?:[A-Za-z]:|[a-z-]+://[\w.:-]*)?[\w./\\@~+!-]*\.[A-Za-z]\w{0,9})"
    r"(?::|#L|:line |, line | line )(\d{1,8})(?:-L?(\d{1,8}))?"
)
_INSTALLED = re.compile(
    r"(?:site|dist)-packages/(?P<python>(?P<module>[\w-]+).*)"
    r"|.*node_modules/(?P<node>(?:@[^/]+/)?[^/]+)/(?P<in_node>.+)"
    r"|/pkg/mod/(?P<go>[^@]+)@[^/]+/(?P<in_go>.+)"
    r"|/registry/src/[^/]+/(?P<rust>[\w-]+?)-\d+\.\d+[^/]*/(?P<in_rust>.+)"
)
_RUNTIME = re.compile(
    r"/[Ll]ib/python[\d.]*/|/Python\d+/Lib/|^node:|^/rustc/|/go/src/(?!\w+\.\w+/)\w+/|^<"
)


class Frame(NamedTuple):
    path: str
    line: int
    function: str = ""
    last_line: int | None = None
    at: int = 0
    """Its line in the text."""
    source: str = ""
    """The line of code, where the traceback quotes it."""


def frames(text: str) -> list[Frame]:
    """Innermost first. Any `path:line` counts, which covers Go, Rust, compilers and pytest."""
    lines = [line[:_MAX_LINE_CHARS] for line in text.split("\n")]
    found = [frame for at in range(len(lines)) for frame in _frames_at(lines, at)]
    is_python = sum(frame.path.endswith(".py") for frame in found) > len(found) / 2
    return found[::-1] if is_python else found


def _frames_at(lines: list[str], at: int) -> Iterator[Frame]:
    line = lines[at]
    if python := _PYTHON.search(line):
        quoted = "".join(lines[at + 1 : at + 2])
        is_source = quoted.startswith(" " * (python.start() + 1)) and not _PYTHON.search(quoted)
        source = quoted.strip() if is_source else ""
        yield Frame(python[1], int(python[2]), python[3] or "", None, at + 1, source)
    elif jvm := _JVM.search(line):
        yield Frame("/".join([*jvm[1].split(".")[:-1], jvm[3]]), int(jvm[4]), jvm[2], at=at + 1)
    elif line.lstrip().startswith("at ") and (script := _JAVASCRIPT.match(line.lstrip())):
        yield Frame(script[2], int(script[3]), (script[1] or "").rpartition(".")[2], at=at + 1)
    else:
        for place in _PLACE.finditer(re.sub(r"@(?=[a-z-]+://)", " ", line)):  # as Firefox writes
            yield Frame(place[1], int(place[2]), "", int(place[3] or 0) or None, at + 1)


def installed_at(path: str) -> tuple[str, str] | None:
    """For a file of a dependency, the package and the path inside it."""
    found = _INSTALLED.search(path.replace("\\", "/"))
    if found is None:
        return None
    if found["python"]:
        return found["module"], found["python"]
    kind = next(kind for kind in ("node", "go", "rust") if found[kind])
    return re.sub(r"!(\w)", lambda letter: letter[1].upper(), found[kind]), found[f"in_{kind}"]


class Locator:
    """Matches paths by their ends, since each machine keeps the code in a folder of its own."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2]].append(path)

    def files(self, written: str, folder: str = "") -> list[str]:
        """The best matches. A relative path counts from `folder` first."""
        path = normpath(written.replace("\\", "/").partition("?")[0])
        inside = installed_at(path)
        parts = path.split("/")
        namesakes = self._by_name.get(parts[-1], [])
        for relative in (normpath(f"{folder or '.'}/{path}"), path):
            if relative in namesakes and not path.startswith("/"):
                return [relative]
        if inside:  # the repository itself may be what is installed
            whole = inside[1] if inside[1].startswith(inside[0]) else "/".join(inside)
            return [one for one in namesakes if f"/{one}".endswith(f"/{whole}")]
        if _RUNTIME.search(path):
            return []
        shared = {one: _shared_end(one.split("/"), parts) for one in namesakes}
        # A name alone matches only if that is all that one of the two paths has.
        shared = {one: n for one, n in shared.items() if n > 1 or len(parts) == 1 or "/" not in one}
        best = max(shared.values(), default=0)
        found = [one for one, length in shared.items() if length == best]
        return [one for one in found if one.count("/") + 1 == best and len(parts) > 1] or found


def _shared_end(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))
