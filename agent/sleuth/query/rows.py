"""What queries return."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from sleuth.graph import Certainty, Commit, EdgeKind, Entry, Import, Scope
from sleuth.query.clipping import clip
from sleuth.query.trees import Head

if TYPE_CHECKING:
    from sleuth.query.map.model import CodeMap

_COMMAND_CHARS = 160
_REPEAT_MARK = re.compile(r"#\d+")


@dataclass(frozen=True, slots=True)
class Via:
    """The edge by which a scope was reached."""

    scope: Scope
    """The other end."""
    kind: EdgeKind
    inbound: bool
    """Whether the reached scope is the edge's source, as a caller is."""
    file: str
    lines: tuple[int, ...]
    certainty: Certainty
    """The weakest on the way from the start."""
    depth: int
    rule: str = ""
    """The framework rule that made the edge."""
    passed_by: str = ""
    """For a helper's call of a function that it was handed, the id of the scope that handed it."""


@dataclass(frozen=True, slots=True)
class Found:
    scope: Scope
    score: float = 0.5
    vias: tuple[Via, ...] = ()
    strength: float | None = None
    """For a guess of `search`, its score before hits were spread over files.

    None for what was asked for by name, filter or edge.
    """
    is_hop: bool = False
    """It is one step of a path, for which one line is enough."""


@dataclass(frozen=True, slots=True)
class Hit:
    file: str
    line: int
    text: str
    scope: Scope


Setting = Literal[
    "string", "template", "configuration", "unparsed", "code", "namesake", "comment", "prose"
]
"""What kind of text a name stands in. A `namesake` is a local or another language's identifier."""


@dataclass(frozen=True, slots=True)
class Mention(Hit):
    name: str
    setting: Setting

    @property
    def is_idle(self) -> bool:
        """Whether nothing could run because of it."""
        return self.setting in ("namesake", "comment", "prose")


@dataclass(frozen=True, slots=True)
class EntryPoint:
    entry: Entry
    handler: Scope | None


@dataclass(frozen=True, slots=True)
class Excerpt:
    file: str
    start_line: int
    end_line: int
    text: str


@dataclass(frozen=True, slots=True)
class Overview:
    """What `rag.overview()` gives."""

    languages: dict[str, int]
    folders: dict[str, int]
    entry_points: list[Scope]
    central: list[Scope]
    maps: "dict[str, CodeMap]"
    """By the label of each tree. Their paths have no label."""


@dataclass(frozen=True, slots=True)
class Change:
    commit: Commit
    patch: str = ""
    """What it did to the lines that were asked about."""
    tree: str = ""
    """The label of the tree whose history has it."""


Row = Found | Change | Hit | Excerpt | Import | Overview | EntryPoint | Head | str


class Notes(list[str]):
    """What one query cut, guessed or left unresolved, in sentences for its receipt."""

    def __init__(self) -> None:
        self.total_is_exact = True
        self.deferred: list[Callable[[], list[str]]] = []
        """Notes that take a search to write. A loop of queries reads few of its receipts."""

    def cut(self, note: str = "") -> None:
        """There may be more results than were counted."""
        self.total_is_exact = False
        if note:
            self.append(note)


@dataclass(slots=True)
class Receipt:
    """The host's own record of one query, which an answer cites as `[q3]`."""

    id: str
    plan: str
    unit: str
    total: int
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    filter_words: str = ""
    """The text of the plan's filters, which counts towards relevance."""
    total_is_exact: bool = True
    """False where a limit ended the count itself, so that there may be more than `total`."""
    deferred: list[Callable[[], list[str]]] = field(default_factory=list)
    """Further notes, which are written when the receipt is first read."""

    @property
    def cut(self) -> bool:
        """Whether `rows` may be fewer than all there are, so that no tally of them is a total."""
        return not self.total_is_exact or len(self.rows) < self.total

    def all_notes(self) -> list[str]:
        deferred, self.deferred = self.deferred, []
        self.notes += [note for write in deferred for note in write() if note not in self.notes]
        return self.notes

    def __str__(self) -> str:
        plural = "entries" if self.unit == "entry" else f"{self.unit}s"
        counted = f"{self.total} {self.unit if self.total == 1 else plural}"
        return " ".join([f"[{self.id}] {self.plan} gave {counted}.", *self.all_notes()])


@dataclass(frozen=True, slots=True)
class Run:
    """The host's own record of one command in the lab, which an answer cites as `[x1]`."""

    id: str
    command: str
    exit_code: int
    output: str
    files: dict[str, str] = field(default_factory=dict)
    """What the program wrote first, by path."""
    edited: tuple[str, ...] = ()
    """The repository's files that had been changed by the time it ended."""
    notes: tuple[str, ...] = ()

    def heading(self) -> str:
        """One line, for the program's author, who knows the command."""
        command = clip(" ".join(self.command.split()), _COMMAND_CHARS)
        wrote = [f"Written first: {clip(', '.join(self.files), 200)}."] if self.files else []
        return " ".join([f"[{self.id}] `{command}`", self._outcome(), *wrote])

    def account(self) -> str:
        """All of it, for whoever weighs what the run proves."""
        files = [f"The program wrote {path}:\n{text}" for path, text in self.files.items()]
        ran = f"[{self.id}] $ {self.command}\nIt {self._outcome()}"
        return "\n".join(
            [*files, ran, f"Its output:\n{self.output}" if self.output else ""]
        ).strip()

    def _outcome(self) -> str:
        said = [f"exited with {self.exit_code}{'' if self.output else ' and no output'}."]
        if self.edited:
            said.append(f"It ran on edited source: {clip(', '.join(self.edited), 300)}.")
        return " ".join([*said, *self.notes])


def local_name(scope: Scope) -> str:
    """`Session.send`: the name within its file."""
    if scope.kind in ("module", "section"):
        return scope.name
    if not scope.file:  # an external name
        return scope.qualified_name
    return _REPEAT_MARK.sub("", scope.id.removeprefix(f"{scope.file}::"))


def scope_fields(scope: Scope, score: float) -> dict[str, object]:
    """A scope as programs and `--json` see it."""
    return {
        "id": scope.id,
        "name": scope.name,
        "qualified_name": scope.qualified_name,
        "kind": scope.kind,
        "file": scope.file,
        "start_line": scope.start_line,
        "end_line": scope.end_line,
        "language": scope.language,
        "signature": scope.signature,
        "docstring": scope.docstring,
        "decorators": list(scope.decorators),
        "base_names": list(scope.base_names),
        "is_test": scope.is_test,
        "score": round(score, 4),
    }
