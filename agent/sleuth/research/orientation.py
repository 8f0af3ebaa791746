"""Opens a question about the repository as a whole with its map, which no search could find."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from sleuth.query import plans
from sleuth.query.host import QueryHost
from sleuth.query.render.page import Showing
from sleuth.query.rows import EntryPoint, Overview, Row
from sleuth.store.protocol import Selection
from sleuth.words import STOP_WORDS, words

_INTRODUCTION_LINES = 30
_NOT_PROSE = re.compile(r"\s*(?:<\w|\[?!\[|[-*] \[.*\]\(#)")
"""HTML, a picture or a table of contents."""
_ENTRIES = 20
_ENTRIES_BESIDE_A_SEARCH = 5

_WHOLE = r"(?:this|the) (?:code ?base|repo(?:sitory)?|project|code|app(?:lication)?|system|library)"
_ENTRY_POINTS = re.compile(r"\bentry.?points\b|\bways in\b|\bpoints d.entrée", re.IGNORECASE)
_ORIENTING = re.compile(
    r"\b(?:architectur(?:e|al)|big picture|fits? together|(?:overview|tour) of|^overview"
    r"|(?:an|high.level|quick|brief|short|general|project) overview"
    r"|(?:main|major|key|core|top.level) (?:components|parts|modules|packages|subsystems|pieces)"
    r"|where (?:do|should|would|to)(?: \w+){0,2} (?:start|begin)(?: reading)?"
    rf"|{_WHOLE}(?: is)? (?:organi[sz]ed|structured|laid out|structure|layout|work)"
    rf"|(?:structure|layout|organi[sz]ation|map) of {_WHOLE}"
    rf"|(?:what(?:'s| is| does)|explain|describe|summari[sz]e) {_WHOLE}"
    r"(?: do| for| about)?(?=\s*(?:[,.?!]|$|and ))"
    r"|what(?:'s| is) this(?=\s*(?:[,.?]|$))"
    r"|(?:code|projet|dépôt) est-il (?:organisé|structuré)|vue d.ensemble)\b",
    re.IGNORECASE,
)
_QUALIFIED = re.compile(r"(?<= )(\w+) architecture\b", re.IGNORECASE)
_LONG_WORDS = 12
_GENERAL = frozenset(
    words(
        "code codebase base repo repository project app application system library overall whole "
        "give explain describe show tell please s new here everything things work works called "
        "high level "
        "call depend other relate comment ce quels quelle sont est les l et qu appellent ils du"
    )
)


def show_orientation(host: QueryHost, question: str) -> bool:
    """Show the map if the question calls for it. True if it asks about nothing more particular."""
    if len(question.split()) > _LONG_WORDS:  # in a short one, the word may be the project's name
        question = _QUALIFIED.sub(_unless_of_a_part, question)
    wants_entries = _ENTRY_POINTS.search(question)
    rest, asked = _ORIENTING.subn(" ", _ENTRY_POINTS.sub(" ", question))
    if not (asked or wants_entries):
        return False
    receipt = host.look_up(plans.Overview())
    host.show(Showing(receipt.rows, [receipt]))
    [overview] = receipt.rows
    assert isinstance(overview, Overview)
    found = overview.maps[""]
    documents = [place.file for place in found.reading if place.kind in ("readme", "design")]
    sections = host.corpus.snapshot.find(Selection(files=documents[:1], kinds=["section"]))
    project = words(sections[0].name) if sections else []
    is_particular = bool(set(words(rest)) - STOP_WORDS - _GENERAL - set(project))
    if wants_entries:
        entries = host.look_up(plans.Entries())
        most = _ENTRIES_BESIDE_A_SEARCH if is_particular else _ENTRIES
        host.show(Showing(_varied(entries.rows, host, most), [entries]))
    if is_particular:
        return False
    for path in documents[:2] if asked else ():
        start = next((s.start_line for s in sections if s.file == path), 1)  # past the badges
        lines = host.corpus.lines(path)[start - 1 : start - 1 + _INTRODUCTION_LINES]
        ends = (at for at, line in enumerate(lines) if at > 2 and _NOT_PROSE.match(line))
        if length := next(ends, len(lines)):
            read = host.look_up(plans.Read(file=path, start=start, end=start + length - 1))
            host.show(Showing(read.rows, [read]))
    return bool(found.components)


def _unless_of_a_part(phrase: re.Match[str]) -> str:
    """A question on "the plugin architecture" is about plugins, which a search finds."""
    return phrase[1] if set(words(phrase[1])) - STOP_WORDS - _GENERAL else phrase[0]


def _varied(rows: Sequence[Row], host: QueryHost, most: int) -> list[EntryPoint]:
    """A few of each kind in turn, the commonest kind first, and none that a test registers."""
    by_kind: defaultdict[str, list[EntryPoint]] = defaultdict(list)
    for row in rows:
        if isinstance(row, EntryPoint) and not host.corpus.files[row.entry.file].is_test:
            by_kind[row.entry.kind].append(row)
    kinds = sorted(by_kind.values(), key=len, reverse=True)
    spread = (each[:: max(1, len(each) * len(kinds) // most)] for each in kinds)
    return [row for turn in zip_longest(*spread) for row in turn if row][:most]
